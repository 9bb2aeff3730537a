"""Finding the one table in a decoded file, and its header."""
