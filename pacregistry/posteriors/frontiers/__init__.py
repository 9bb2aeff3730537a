"""The frontier of posteriors with minimum divergence for their empirical risk, and minimisation along it."""
