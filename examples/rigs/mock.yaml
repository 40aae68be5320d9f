# A rehearsal with no hardware. To go to the bench, change only `rig`.
rig: {kind: mock, scene: {family: letter, shape: [32, 32]}, bench: lab}
plan: {kind: auto, exposures: 50%}
