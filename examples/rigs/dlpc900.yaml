# A LightCrafter 6500 on USB, with TRIG_OUT_1 wired to an Arduino Uno that reads a photodiode.
rig:
  kind: dmd
  shape: [64, 64]
  modulator: {kind: dlpc900}
  detector: {kind: uno, port: COM7}
  timing: {kind: triggered, exposure: 0.002, dark: 0.0005}
plan: {kind: auto, exposures: 50%}
