"""Finding plugins, and looking bounds up by name."""
