"""The arithmetics on which a formula is evaluated: arrays, balls and intervals."""
