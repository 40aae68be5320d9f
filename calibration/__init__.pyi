from .procedure import calibrate as calibrate
from .steps import STEPS as STEPS
