# A LightCrafter 6500, with the photodiode's amplifier on ai0 of an NI card and TRIG_OUT_1 on ai1.
rig:
  kind: dmd
  shape: [64, 64]
  modulator: {kind: dlpc900}
  detector: {kind: nidaq, channel: Dev1/ai0, trigger: Dev1/ai1, wiring: rse}
  timing: {kind: triggered, exposure: 0.002, dark: 0.0005}
plan: {kind: auto, exposures: 50%}
