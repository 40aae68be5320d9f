"""What any part may need: limits, seeds, settings, YAML, compiling and parallel work."""
