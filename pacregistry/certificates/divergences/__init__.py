"""The divergence of a posterior from a prior: computed from the two, or given as a number."""
