"""The image decoders against pyproximal, and the network's time and memory."""

import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pywt
import skimage.color
import skimage.data
import skimage.transform

import drivers
import spc
from benchmarks.harness import best_time, figure, run_measured
from spc.core.measurements import Measurements
from spc.decoders.imaging import l1, tv
from spc.reconstruction.measuring import assemble

NOISE = 0.01
WEIGHTS = {"tv": 0.003, "haar": 0.01}  # near the best for each
SAME_DB = 0.05
BALANCE = 2.0  # the norm of the peer's gradient operator over that of its sensing operator
# The peer's primal step times the weight. The best comes first, and again once the peer is warm.
SHRINKAGES = {"tv": (0.01, 0.02, 0.01), "haar": (0.12, 0.06, 0.12)}
PATIENCE = 400
CASES = [
    (64, spc.plans.Rademacher),
    (128, spc.plans.Rademacher),
    (256, spc.plans.Hadamard),
    (1024, spc.plans.Hadamard),
]


def camera(size):
    return skimage.transform.resize(skimage.data.camera(), (size, size))


def megapixel_photograph():
    """The middle of a fundus photograph of 1411x1411, pixel for pixel."""
    return skimage.color.rgb2gray(skimage.data.retina())[193:1217, 193:1217]


def psnr(image, scene):
    return -10 * np.log10(np.mean((image.reshape(scene.shape) - scene) ** 2))


def peer_sensing(stack):
    """Unit-norm rows in float32, dense or through fht_cpu, with their spectral norm."""
    import fht_cpu
    import pylops

    rows, pixels = len(stack), stack.shape[0] * stack.shape[1]
    scale = np.float32(pixels**-0.5)
    if stack.kind == "bits":
        return pylops.MatrixMult(stack.matrix() * scale, dtype="float32"), 1 + (rows / pixels) ** 0.5
    columns, chosen = stack.basis.columns.astype(np.intp), stack.rows.astype(np.intp)
    pixel_at = np.argsort(columns)

    def forward(image):
        spectrum = image.take(pixel_at)
        fht_cpu.fht(spectrum)
        return spectrum.take(chosen) * scale

    def adjoint(values):
        spectrum = np.zeros(pixels, np.float32)
        spectrum[chosen] = values * scale
        fht_cpu.fht(spectrum)
        return spectrum.take(columns)

    return pylops.FunctionOperator(forward, adjoint, rows, pixels, dtype="float32"), 1.0


class Peer:
    """pyproximal's PrimalDual on the same objective, started from the mean level."""

    def __init__(self, measurements, scene, penalty):
        self.sensing, self.norm = peer_sensing(*measurements.patterns)
        self.data = (measurements.values[:, 0] / scene.size**0.5).astype(np.float32)
        self.scene, self.penalty = scene, penalty

    def solve(self, weight, shrinkage, iterations, callback):
        import pylops
        import pyproximal
        from pyproximal.optimization.primaldual import PrimalDual

        shape, pixels = self.scene.shape, self.scene.size
        misfit, step = pyproximal.L2(b=self.data), shrinkage / weight
        if self.penalty == "tv":
            balance = np.float32(BALANCE * self.norm / 8**0.5)
            gradient = pylops.Gradient(shape, kind="forward", dtype="float32")
            operator = pylops.VStack([self.sensing, balance * gradient], dtype="float32")
            dual = pyproximal.VStack(
                [misfit, pyproximal.L21(2, weight / balance)], nn=[len(self.data), 2 * pixels]
            )
            primal, square = pyproximal.Box(), (1 + BALANCE**2) * self.norm**2
        else:
            haar = pylops.signalprocessing.DWT2D(
                shape, wavelet="haar", level=int(np.log2(shape[0])), dtype="float32"
            )
            weights = np.full(pixels, weight, np.float32)
            weights[0] = 0
            primal = pyproximal.Orthogonal(pyproximal.L1(weights), haar)
            operator, dual, square = self.sensing, misfit, self.norm**2
        start = np.full(pixels, self.scene.mean(), np.float32)
        return PrimalDual(
            primal, dual, operator, start, step, 1 / (step * square), niter=iterations, callback=callback
        )

    def objective(self, weight, image):
        image = image.reshape(self.scene.shape)
        residual = self.sensing @ image.astype(np.float32).ravel() - self.data
        if self.penalty == "tv":
            down, across = np.diff(image, axis=0, append=image[-1:]), np.diff(image, append=image[:, -1:])
            penalty = np.hypot(down, across).sum(dtype=float)
        else:
            penalty = np.abs(pywt.coeffs_to_array(pywt.wavedec2(image, "haar"))[0].ravel()[1:]).sum(
                dtype=float
            )
        return np.square(residual, dtype=float).sum() / 2 + weight * penalty

    def race(self, weight, shrinkage, good_enough, limit):
        """The seconds to a picture that is `good_enough`, less those spent judging; or just over `limit`."""
        spent, resumed = 0.0, time.perf_counter()

        def watch(image):
            nonlocal spent, resumed
            spent += time.perf_counter() - resumed
            if spent > limit or good_enough(image):
                raise StopIteration
            resumed = time.perf_counter()

        with suppress(StopIteration):
            self.solve(weight, shrinkage, PATIENCE, watch)
        return spent

    def seconds(self, weight, good_enough):
        """The time at the best of its step sizes."""
        best = np.inf
        for shrinkage in SHRINKAGES[self.penalty]:
            best = min(best, self.race(weight, shrinkage, good_enough, best))
        return best

    def seconds_to_match(self, weight, image):
        """The time to an objective as low as that of `image`."""
        goal = self.objective(weight, image)
        return self.seconds(weight, lambda own: self.objective(weight, own) <= goal)


def against_pyproximal(size, plan):
    scene = megapixel_photograph() if size == 1024 else camera(size)
    measured = assemble(recording := spc.capture(drivers.MockRig(scene, noise=NOISE), plan(scene.size // 4)))
    # The peer is not told the noise that the pairs of exposures reveal, so neither is spc.
    arrays = Measurements(measured.shape, measured.patterns, measured.values)
    case = f"{size}x{size}, 25 % {plan.__name__}"
    decoders = {"tv": ("TV", tv.decode), "haar": ("Haar l1", partial(l1.decode, basis="haar"))}
    for penalty, (name, decode) in decoders.items():
        ours, result = best_time(partial(decode, arrays, WEIGHTS[penalty]))
        quality = psnr(result.image, scene)
        theirs = Peer(arrays, scene, penalty).seconds_to_match(WEIGHTS[penalty], result.image)
        detail = f"{ours:.3g} s against {theirs:.3g} s, {quality:.1f} dB"
        yield figure(f"{name} at a given weight, {case}, against pyproximal", theirs / ours, "x", detail)

    best, weight = max(
        (psnr(tv.decode(arrays, w).image, scene), w) for w in WEIGHTS["tv"] * 2.0 ** np.arange(-3, 2)
    )
    ours, result = best_time(partial(tv.decode, arrays))
    theirs = Peer(arrays, scene, "tv").seconds(float(weight), lambda own: psnr(own, scene) >= best - SAME_DB)
    detail = f"{ours:.3g} s against {theirs:.3g} s"
    yield figure(f"TV choosing its weight, {case}, against one pyproximal solve", theirs / ours, "x", detail)
    whole = best_time(partial(spc.reconstruct, recording, "tv"))[0]
    yield figure(f"The same with diagnosis and audit, {case}", theirs / whole, "x", f"{whole:.3g} s")
    yield figure(
        f"TV choosing its weight, {case}, loss to the best weight", best - psnr(result.image, scene), " dB"
    )


MEGAPIXEL = """
import sys, time, drivers, spc
from benchmarks.imaging import megapixel_photograph, psnr
scene = megapixel_photograph()
recording = spc.capture(drivers.MockRig(scene, noise=0.002), spc.plans.Hadamard(scene.size // 10))
start = time.perf_counter()
result = spc.reconstruct(recording, sys.argv[1])
print(time.perf_counter() - start, psnr(result.image, scene))
"""


def weight_losses():
    """What the chosen weight loses to the best one, on photographs that its rule was not fitted to."""
    names = "camera", "coins", "moon", "text", "brick", "cell", "clock", "page"
    losses = []
    for seed, (name, order, noise) in enumerate(
        product(names, ("scrambled", "sequency"), (0.003, 0.01, 0.03, 0.1, 0.2))
    ):
        scene = spc.scenes.resized(getattr(skimage.data, name)() / 255, (96, 96))
        plan = spc.plans.Hadamard(("5%", "10%", "25%", "50%")[seed % 4], order)
        measured = assemble(spc.capture(drivers.MockRig(scene, noise, seed), plan))
        best = max(psnr(tv.decode(measured, w, True).image, scene) for w in noise * 2.0 ** np.arange(-6, 2))
        losses.append(
            [best - psnr(tv.decode(each).image, scene) for each in (measured, replace(measured, noise=None))]
        )
    for known, lost in zip(("known", "unknown"), np.transpose(losses), strict=True):
        detail = f"median {np.median(lost):.2f} dB, worst {lost.max():.2f}"
        work = f"Of {len(lost)} cases with the noise {known}, TV's weight loses over 0.3 dB in"
        yield figure(work, np.count_nonzero(lost > 0.3), "", detail)


def network():
    scene = camera(256)
    recording = spc.capture(drivers.MockRig(scene, noise=0.002), spc.plans.Hadamard(scene.size // 10))
    (alone, result), (auto, _) = (
        best_time(partial(spc.reconstruct, recording, m)) for m in ("learned", "auto")
    )
    case = "Camera, 256x256, 10 % Hadamard"
    yield figure(f"{case}: learned", alone, " s")
    yield figure(f"{case}: auto over learned", auto / alone, "x")
    error, _ = best_time(partial(result.uncertainty, result.image))
    yield figure(f"{case}: error over learned", error / alone, "x")


def megapixel():
    measured = {
        method: run_measured(sys.executable, "-c", MEGAPIXEL, method) for method in ("learned", "auto")
    }
    (alone, _), (auto, quality) = (map(float, output.split()) for *_, output in measured.values())
    case = "Retina, 1024x1024, 10 % Hadamard"
    yield figure(f"{case}: learned", alone, " s")
    yield figure(f"{case}: auto over learned", auto / alone, "x")
    yield figure(f"{case}, defaults: PSNR", quality, " dB")
    yield figure(f"{case}, defaults: memory from capture to picture", measured["auto"][1], " MB")


def run():
    for size, plan in CASES:
        yield from against_pyproximal(size, plan)
    yield from weight_losses()
    yield from network()
    yield from megapixel()
