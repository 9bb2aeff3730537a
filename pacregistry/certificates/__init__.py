"""Upper bounds on the true risk from observed data, and plans for reaching a target.

What users call:
    certify.py            `certify`: a bound of class B(D, b) at an empirical risk and a divergence
    losses_votes/         `certify_losses` and `certify_vote`: bounds that read every example's loss
    compression.py        `certify_compressed`: the Occam bound for one predictor
    holdout.py            `holdout_bound`: test-set bounds, with clopper_pearson.py for the exact one
    joint.py              several bounds on the same runs, for a table
    planning.py           `sample_size` and the other inverses of `certify`, solved in planning_search.py
    objectives.py         `objective`: a bound as a differentiable training loss
    coverage/             `coverage`: how often a certificate fails on a given learning problem
    divergences/          `kl_divergence` and the like, and which kind of divergence a bound may be given

What they share:
    ledger.py             where delta is split, and the record of each split
    union_grid.py         picking a fixed parameter from a grid, under a union bound
    parameter_grid.py     which values that grid holds
    bound_evaluator.py    evaluating and minimising b at the divergence that was given
    observations.py       the checked arguments of a call
    loss_scaling.py       the map from a loss's own range onto a bound's
"""
