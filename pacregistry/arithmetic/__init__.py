"""The kinds of number that formulas run on, beside plain floats: wide floats, balls and intervals."""
