"""Pickling a plugin's function, which may be a lambda or live in a file that no other process can import."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

# Each function that this process has sent or received. One that comes back from a worker is then the same
# object, so its bound is equal to the one that was sent.
_known: dict[str, Callable[..., object]] = {}


@dataclass(frozen=True)
class Portable:
    """Pickles as its function: by name if that can be imported, and otherwise whole."""

    function: Callable[..., object]

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        token = next((key for key, known in list(_known.items()) if known is self.function), uuid.uuid4().hex)
        _known[token] = self.function
        return _received, (token, cloudpickle.dumps(self.function))


def _received(token: str, pickled: bytes) -> Callable[..., object]:
    """Pickles name this function, so it keeps its name and its module."""
    import cloudpickle

    if token not in _known:
        _known[token] = cloudpickle.loads(pickled)
    return _known[token]
