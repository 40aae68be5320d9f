"""Pictures that change while a rig runs: in a window, or in a PNG file where there is no display."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["capture"])
