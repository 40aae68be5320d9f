from .base import Plan as Plan
from .bisect import Bisect as Bisect
from .given import Given as Given
from .hadamard import Hadamard as Hadamard
from .rademacher import Columns as Columns
from .rademacher import Rademacher as Rademacher
from .raster import Raster as Raster
from .track import Track as Track
