"""The rules of proof, one to a file. Each file's docstring gives the argument that makes it sound."""
