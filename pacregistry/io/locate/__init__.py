"""Finds the table in a decoded file or a Python object, as a `Sheet`. `tables` is the entry point."""
