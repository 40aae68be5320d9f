# A projector on the second video output, and an Ocean spectrometer: 30 bands of the visible spectrum.
rig:
  kind: dmd
  shape: [32, 32]
  modulator: {kind: screen}
  detector: {kind: ocean, integration: 0.05, span: [400, 700], bands: 30}
plan: {kind: hadamard, budget: 512}
