"""The divergence of a posterior from a prior: computed from the two distributions, or given as a number."""
