"""The families of problems that `audit` searches, one to a file, and what they share.

A search runs in floats and only names suspects. Nothing counts until ball arithmetic has confirmed it, so
an error in a search can lose a counterexample but never make one.
"""
