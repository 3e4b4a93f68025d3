"""Evaluate a container on secret data, and sign a result that leaks a bounded number of bits.

Each command of the command line is one function here. `__init__.pyi` lists the public names, for type
checkers and for this module, which imports each on its first use to keep start-up short.
"""

import lazy_loader

from harness.version import VERSION

__version__ = VERSION
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
