"""Minimisation over a bound's open parameters.

`ranges` maps the real line onto a parameter's range, `search` minimises along that line, and `unimodality`
tells from a formula how thorough the search must be.
"""
