"""`derive`: B_min, Q-bar and the threshold as formulas."""
