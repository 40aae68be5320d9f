"""Decoders for two regions that meet at a boundary."""
