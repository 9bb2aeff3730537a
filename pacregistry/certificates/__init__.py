"""Certificates from observed data, and plans for reaching one."""
