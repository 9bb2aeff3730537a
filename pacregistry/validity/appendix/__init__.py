"""Verdicts as LaTeX for the appendix of a paper."""
