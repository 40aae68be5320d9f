"""A network as the prior of a plug-and-play loop. `training/` makes its weights."""
