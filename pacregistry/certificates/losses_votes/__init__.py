"""Certificates that read more of the data than a risk and a divergence: per-example losses, or votes."""
