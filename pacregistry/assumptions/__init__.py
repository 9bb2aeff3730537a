"""Proving and refuting assumptions A1 and A2."""
