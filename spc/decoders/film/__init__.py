"""The frames of a film, decoded together."""
