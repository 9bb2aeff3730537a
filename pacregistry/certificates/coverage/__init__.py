"""`coverage`: how often a certificate fails on a given learning problem."""

from pacregistry import moved

__getattr__ = moved.old_names(__name__)
