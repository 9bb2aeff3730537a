"""Are the user's numbers valid? They are converted, checked and aligned here, and nowhere else."""
