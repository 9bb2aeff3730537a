"""`verify`: recomputing the certificates in a record or a saved table, and comparing them with the file's."""
