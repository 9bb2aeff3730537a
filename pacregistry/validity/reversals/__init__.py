"""The search for a point at which one bound is larger than another."""

from pacregistry import moved

__getattr__ = moved.old_names(__name__)
