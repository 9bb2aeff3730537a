"""Adapters for torch and scikit-learn models. Each imports its library, so neither is imported here."""
