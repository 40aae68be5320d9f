"""The few spectra of which a scene with many channels is mixed."""
