"""Upper bounds on the true risk from observed data, and plans for reaching a target.

`certify` shows the usual route. The arguments are checked (observations.py), the loss is mapped onto the
bound's range (loss_scaling.py), delta is split (delta_split.py, union_grid.py), and b is minimised and
rounded up (bound_evaluator.py).
"""
