"""Finds the table in a decoded file or a Python object, and returns it as a `Sheet`.

`tables` is the entry point. `header` handles rows of cells, and `records` handles JSON and dicts.
"""
