# Set the wavelength and the range in the experiment's `setup`, as in "SENS:CORR:WAV 850" and
# "SENS:POW:RANG 1e-3". Its USB port is a VISA resource, not a COM port.
name: Thorlabs PM101
baud: 115200
identity: PM101
visa_advice: >-
  On Windows, PyVISA finds a meter on USB only once NI-VISA is installed and Thorlabs' Driver Switcher has
  given the meter to it.
# The meter keeps its range through a power cycle. Setting a range ends automatic ranging, so it comes first.
restore: ["SENS:POW:UNIT", "SENS:POW:RANG", "SENS:POW:RANG:AUTO", "INP:FILT", "SENS:AVER"]
setup:
  - "*CLS"
  - "SENS:POW:UNIT W"
  - "SENS:POW:RANG:AUTO 0" # A change of range would change the gain between two masks.
  - "SENS:POW:RANG MAX" # Otherwise it would stay in whichever range it was last in.
  - "INP:FILT 0" # The filter's 3 Hz would smear masks together.
  - "SENS:AVER 50" # 50 ms cancels the flicker of both 50 and 60 Hz mains.
errors: "SYST:ERR?"
query: "MEAS:POW?"
