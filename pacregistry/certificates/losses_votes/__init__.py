"""Certificates from per-example losses, and for majority votes."""
