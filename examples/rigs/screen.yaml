# A DMD or projector on a video output, and a power meter. Needs no trigger cable.
rig:
  kind: dmd
  shape: [32, 32]
  modulator: {kind: screen}
  detector: {kind: pm101, port: COM4, setup: ["SENS:CORR:WAV 635"]}
  timing: {kind: stepped, settle: 0.1}
plan: {kind: auto, exposures: 512}
