"""What is the best certificate that a given prior allows? Risk priors and optimal posteriors."""
