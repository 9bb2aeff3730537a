"""Where users' numbers enter: they are converted, checked and aligned here, and nowhere else."""
