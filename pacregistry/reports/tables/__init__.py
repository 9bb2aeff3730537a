"""The `Table` class and its output formats."""
