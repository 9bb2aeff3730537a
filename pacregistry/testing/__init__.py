"""The conformance suite and hypothesis strategies for plugin authors. They need the `test` extra."""

from pacregistry.testing import strategies
from pacregistry.testing.conformance import ReferenceValue, parametrize_with_checks

__all__ = ["ReferenceValue", "parametrize_with_checks", "strategies"]
