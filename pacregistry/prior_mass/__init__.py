"""How much mass must a prior put on good predictors? B_min, Q-bar and the threshold.

By Picard-Weibel et al. ("PW"; see docs/explanation/theory.md), a prior on just two risks gives a lower bound
for every prior. So each quantity is a minimum over one number: the posterior's weight on the higher risk.

                          B_min             Q-bar
    public functions      b_min             q_bar
    search in floats      b_min_search      q_bar_search
    rigorous check        b_min_in_balls    q_bar_in_balls

`intervals` has the public functions of the rigorous check. `threshold` finds the largest risk that needs no
mass, and `symbolic` derives closed forms. `envelope` gives values that no valid KL bound can go below.
"""
