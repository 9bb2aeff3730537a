"""Refuting a formula: the search for a learning problem on which it fails with probability above delta.

The search runs in floating point and only proposes candidates. A candidate becomes a counterexample once ball
arithmetic has confirmed it, so an error in the search can miss a counterexample but cannot invent one.
"""

from pacregistry import moved

__getattr__ = moved.old_names(__name__)
