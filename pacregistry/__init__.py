"""PAC-Bayes generalisation bounds: declare them, check them, compare them and certify with them.

The public names are listed in __init__.pyi. They load on first use, so that the command line starts fast.
"""

import lazy_loader

from pacregistry import moved

moved.install()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0"
