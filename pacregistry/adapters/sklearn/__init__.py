"""Out-of-bag certificates for the majority vote of a fitted scikit-learn forest or bagging ensemble.

This package needs the `sklearn` extra.
"""

from pacregistry.errors import needs_extra

with needs_extra("sklearn"):
    from pacregistry.adapters.sklearn.hard_vote import HardVote
    from pacregistry.adapters.sklearn.out_of_bag import EnsembleCertificate, certify_ensemble

__all__ = ["EnsembleCertificate", "HardVote", "certify_ensemble"]
