"""A single-pixel camera: plans, the capture loop, recordings and decoders."""

import lazy_loader

from spc._support.notebook import Viewable
from spc._support.release import VERSION

__version__ = VERSION

# The public names are listed in __init__.pyi and imported on first use, which keeps commands quick to start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _draw(value: Viewable) -> str:
    from spc.files.report.page import view

    return view(value)


Viewable.draw = _draw
