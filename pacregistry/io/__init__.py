"""Reading tables as people save them. One reader serves every command."""
