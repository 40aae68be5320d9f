# A ViALUX module with its synch output wired to an Uno, using only the mirrors that the beam lights.
rig:
  kind: dmd
  shape: [128, 128]
  modulator: {kind: vialux, version: "4.3"}
  detector: {kind: uno, port: COM7}
  timing: {kind: triggered, exposure: 0.0005, dark: 0.0001}
  mirrors: {region: [128, 256, 512, 512], flip_x: true}
plan: {kind: auto, exposures: 25%}
