"""Proving inequalities between formulas. Nothing here knows what a bound is."""
