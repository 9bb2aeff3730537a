"""The rules that apply a union bound, so that a premise's setting may follow the data."""
