"""What a prior's risks imply: B_min, necessary and sufficient masses, and optimal posteriors."""
