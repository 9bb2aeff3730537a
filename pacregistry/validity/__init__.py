"""Whether a formula is a valid bound, and whether one bound is tighter than another."""
