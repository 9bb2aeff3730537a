"""The table of `certify`."""
