"""Where is a root or a minimum? Numerical methods that know nothing of bounds."""
