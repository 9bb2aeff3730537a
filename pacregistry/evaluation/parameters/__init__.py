"""Minimisation over a bound's open parameters."""
