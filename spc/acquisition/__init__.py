"""Running a plan on a rig: the loop, and what is shown around the plan's own patterns."""
