"""Bounds as frozen data, and the safe parser that reads them from strings."""
