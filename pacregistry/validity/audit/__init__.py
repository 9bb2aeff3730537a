"""Refuting a formula: the search for a learning problem on which it fails more often than delta."""

from pacregistry import moved

__getattr__ = moved.old_names(__name__)
