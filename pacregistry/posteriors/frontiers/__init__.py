"""For each empirical risk, the posterior of minimum divergence, and the best point among those."""
