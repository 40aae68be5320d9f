"""Set the mock to two public recordings: a photon counter's pair sums, and a projector's noise.

python examples/real_benches.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import welch

import drivers
import spc

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
figure = Figure(figsize=(10, 3.8), layout="constrained")
sums, noise = figure.subplots(1, 2)

# Mean pair sums of Gyeongjun Chae's photon counter, in bins of fineness, over that of the finest masks.
bins = np.array([0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.3, 0.5, 0.7, 1.01])
measured = np.array([2.07, 1.86, 1.68, 1.46, 1.25, 1.08, 1.02, 1.0, 1.0])
rig = drivers.MockRig(np.ones((32, 32)), bench={"pupil": 0.13, "phase": 1, "electrons": 5000})
recording = spc.capture(rig, spc.plans.Hadamard(1024, "natural"))
masks, totals = recording.blocks[0].patterns.lit(), recording.readings.reshape(-1, 2).sum(axis=1)
fineness = np.mean([np.diff(masks, axis=axis).mean(axis=(1, 2)) for axis in (1, 2)], axis=0)
which = np.digitize(fineness, bins) - 1
centres, simulated = (np.bincount(which, each) / np.bincount(which) for each in (fineness, totals))
sums.plot(fineness, totals / simulated[-1], ".", color="0.7", markersize=3, label="Mock, each pair")
sums.plot(centres, simulated / simulated[-1], label="Mock, mean")
sums.plot(centres, measured, "ko", label="Photon counter, mean")
sums.set(xlabel="Share of neighbouring mirrors that differ", ylabel="Pair sum, over the finest masks'")
print(f"The pair sums differ by at most {np.abs(simulated / simulated[-1] - measured).max():.2f}.")

# A Lorentzian that was fitted to the noise of Willy8m's projector, in cycles a reading and over its floor.
centre, half_width, height = 0.364, 0.0018, 192
swing = np.sqrt(4 * np.pi * half_width * height) / np.sinc(centre)
bench = {"white": 1, "exposure": 1, "read_noise": 1, "ambient": swing, "flicker": 1}
bench |= {"mains": centre / 2, "coherence": 1 / (4 * np.pi * half_width)}
dark = spc.capture(drivers.MockRig(np.zeros((128, 128)), bench=bench), spc.plans.Raster("100%")).readings
frequencies, power = (each[1:-1] for each in welch(dark, nperseg=1024))
noise.semilogy(frequencies, power / 2, label="Mock")
noise.semilogy(
    frequencies, 1 + height / (1 + ((frequencies - centre) / half_width) ** 2), "k", label="Projector, fit"
)
noise.set(xlabel="Cycles a reading", ylabel="Noise power, over its floor")

for axes in sums, noise:
    axes.legend(frameon=False)
figure.savefig(folder / "real-benches.png", dpi=90)
