"""Minimisation over a bound's open parameters, by a search as thorough as the formula calls for."""
