"""The arithmetics in which formulas are evaluated: wide floats, balls, intervals and autodiff tensors."""
