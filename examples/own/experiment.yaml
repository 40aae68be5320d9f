rig: {kind: mock, scene: {family: letter, shape: [16, 16]}, noise: 0.01}
plan: {kind: "stripes:Stripes", budget: 512, seed: 1}
