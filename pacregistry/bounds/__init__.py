"""Declarations of bounds, the parser of their formulas, and the registry that finds them by name."""
