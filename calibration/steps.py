"""What a calibration asks of a person."""

STEPS = {
    "white": "Fill the view with a white card.",
    "target": "Put a bright, upright letter F on black in view.",
    "edge": "Put a straight knife edge across the middle of the view, in focus and slightly tilted.",
    "blocked": "Block the light source.",
}
"""The steps that need someone at the bench, in order, with what that person must do first."""
