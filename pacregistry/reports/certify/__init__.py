"""The table of `certify`: reading the runs, certifying them, and laying out the result."""
