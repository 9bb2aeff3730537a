"""The arithmetics in which a formula is evaluated: arrays, balls, intervals and rounding error bounds."""
