"""Converts the arguments of public calls to arrays, checks their ranges, and aligns their pandas labels."""
