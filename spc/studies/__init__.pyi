from .design import Strategy as Strategy
from .design import Study as Study
from .runner import run as run
