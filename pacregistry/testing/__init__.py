"""The conformance suite and hypothesis strategies for plugin authors. They need the `test` extra."""

from pacregistry.errors import needs_extra

with needs_extra("test"):
    from pacregistry.testing import strategies
    from pacregistry.testing.conformance import ReferenceValue, parametrize_with_checks
    from pacregistry.testing.losses_votes import LossReference, VoteReference

__all__ = ["LossReference", "ReferenceValue", "VoteReference", "parametrize_with_checks", "strategies"]
