"""The values that pass between the parts: patterns, rigs, recordings, measurements and results."""
