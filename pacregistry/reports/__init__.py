"""Tables, figures, and users' files."""
