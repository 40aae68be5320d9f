"""The errors that spc raises on purpose. The command line prints them without a traceback."""


class SpcError(Exception):
    """Something that the user can put right; the message names the cause."""


class InputError(SpcError, ValueError):
    """A file, array or setting cannot be used as given."""


class RecordingError(SpcError):
    """A recording is missing, damaged, in use, or belongs to another experiment."""


class RigError(SpcError):
    """A rig cannot be reached, or answered with something other than its readings."""


class MiscountError(RigError):
    """A rig's readings do not number its masks, so none of that batch can be trusted."""


class ReadingsLost(RigError):
    """A device no longer has readings that the host lacks, so their masks must be shown again."""


class MisfitError(SpcError):
    """The readings do not belong to the patterns, so any picture would be noise."""


class ComplexReadings(RigError):
    """A rig's very first reading was complex. Its `info` now says so, and a capture can begin again."""
