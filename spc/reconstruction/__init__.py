"""From a recording to a result: hypotheses about the readings, the choice of decoder, the verdict."""

METHODS = {
    "auto": "spc.reconstruction.auto:decode",
    "map": "spc.decoders.edges.map:decode",
    "boundary": "spc.decoders.edges.boundary:decode",
    "outlines": "spc.decoders.edges.boundary:outlines",
    "learned": "spc.decoders.imaging.learned:decode",
    "l1": "spc.decoders.imaging.l1:decode",
    "tv": "spc.decoders.imaging.tv:decode",
    "linear": "spc.decoders.imaging.linear:decode",
    "correlation": "spc.decoders.imaging.correlation:decode",
}
"""Each decoder loads its own compiled kernels, so only the one in use is imported."""
