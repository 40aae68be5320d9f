# Your plan against one of ours, each with your decoder and with one of ours.
shape: [16, 16]
noise: 0.02
count: exposures
budgets: [128, 256, 512]
trials: 10
strategies:
  - {name: stripes, plan: {kind: "stripes:Stripes"}, decoders: ["ridge:decode", tv]}
  - {name: hadamard, plan: {kind: hadamard}, decoders: ["ridge:decode", tv]}
