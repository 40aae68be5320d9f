from .base import Detector as Detector
from .base import TriggeredDetector as TriggeredDetector
from .daq import NiDaq as NiDaq
from .function import FunctionDetector as FunctionDetector
from .instrument import Instrument as Instrument
from .spectrometer import Ocean as Ocean
from .uno import Uno as Uno
