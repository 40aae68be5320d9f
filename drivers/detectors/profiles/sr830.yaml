# X in volts, which keeps the sign that R loses. Set the phase, sensitivity and time constant on the front
# panel, and let the rig settle for 5 to 10 time constants.
name: SRS SR830
baud: 19200
other_bauds: [9600, 4800, 2400, 1200] # The rate is set on the front panel.
ending: cr
greeting: ["OUTX 0"] # It listens on both interfaces, but answers only on the chosen one.
bus_greeting: ["OUTX 1"]
identity: SR830
setup: ["*CLS"]
query: "OUTP? 1"
status:
  query: "LIAS?"
  latches: true
  overload: 7
  failure: 8
  failure_means: that its reference is unlocked
