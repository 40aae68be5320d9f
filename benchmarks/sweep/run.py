"""Promises about what the defaults make of random scenes, plans and benches.

    python -m benchmarks.sweep FIRST_SEED COUNT

harmed:    over 3 dB worse than a plain method without diagnosis, or for Auto than pairs on the same bench.
ruined:    the same, by over 10 dB.
deceived:  "supported", with a true error over 2.5 times the stated one and over 2 % of the scene's range.
doubted:   no flaw and 30 dB or better, but not "supported".
unmended:  a flaw that is more than white noise costs over 6 dB against the same run without it.
mistaken:  no flaw and under 40 dB, with an error that is not within a factor of 1.5 of the stated one.
Pictures are scored after the best positive gain and offset, and none counts as better than 40 dB.
A refusal is a flat picture.
"""

from collections import Counter

import numpy as np

import spc
from benchmarks.sweep import flaws, routes, scenes
from spc._support.parallel import run_each

BEST = 40.0
PROMISES = "harmed", "ruined", "deceived", "doubted", "unmended", "mistaken", "crashed"


def scored(recording, scene, method="auto", **options):
    """The PSNR, the true error over the stated one, and the result."""
    try:
        result = spc.reconstruct(recording, method, **options)
    except spc.SpcError:
        result = None
    image = scene * 0 if result is None else result.image - result.image.mean()
    gain = max(np.sum(image * scene) / (np.sum(image**2) or 1), 0)
    error = np.sqrt(np.mean((gain * image + scene.mean() - scene) ** 2))
    psnr = min(-20 * np.log10(error / np.ptp(scene) + 1e-12), BEST)
    if method != "auto" or result is None or result.error is None:
        return psnr, 0, result
    return psnr, error / (gain * np.sqrt(np.mean(result.error**2)) + 1e-300), result


def trial(seed):
    """What was drawn, the promises that were broken, the figures, and the PSNR."""
    rng = np.random.default_rng(seed)
    name, draw = rng.choice(routes.DRAWN), rng.choice(scenes.SCENES)
    route, sides, possible = routes.ROUTES[name]
    side, (dark, bright) = int(rng.choice(sides)), rng.choice([(0, 1), (0.1, 0.9), (0.4, 0.8)])
    scene = dark + (bright - dark) * scenes.through_lens(draw(side, rng), rng.choice([0, 0.3, 0.8]))
    flaw = rng.choice(possible) if rng.random() < 0.55 else None
    unit, white = (0.05, 1) if name == "raster" else (side / 32, scene.sum())
    noise, gain, offset = (
        unit * rng.choice([0.02, 0.1, 0.5]),
        10 ** rng.uniform(-9, 4),
        white * rng.choice([0, 0.3]),
    )

    def bench(flaw):
        def read(mask):
            return float(mask.ravel() @ scene.ravel())

        chance = np.random.default_rng([seed, 1])
        light = flaw(read, np.random.default_rng([seed, 2]), unit, white) if flaw else read
        return lambda mask: gain * (light(mask) + offset + noise * chance.normal())

    drawn = f"{name}, {draw.__name__} {side}, {flaw.__name__ if flaw else 'clean'}"
    try:
        recording = route(side, bench(flaw))
        psnr, understated, result = scored(recording, scene)
        plain = max(
            scored(recording, scene, method, diagnose=False)[0] for method in ("linear", "tv", "learned")
        )
        if name == "auto":
            plain = max(plain, scored(routes.SAFE(side, bench(flaw)), scene, "learned", diagnose=False)[0])
        sound = scored(route(side, bench(None)), scene)[0] if flaw else psnr
    except Exception as error:
        return drawn, ["crashed"], repr(error)[:120], 0
    supported = result is not None and result.verdict == "supported"
    broken = (
        psnr < plain - 3,
        psnr < plain - 10,
        supported and understated > 2.5 and psnr < 34,
        not flaw and psnr >= 30 and not supported,
        psnr < sound - 6 and flaw not in flaws.MERE_NOISE,
        not flaw and psnr < BEST and not 1 / 1.5 <= understated <= 1.5,
        False,
    )
    figures = f"{psnr:.1f} dB, plain {plain:.1f}, without the flaw {sound:.1f}"
    figures += f"; error understated {min(understated, 999):.1f}x"
    said = (
        "refused"
        if result is None
        else f"{result.verdict}, {result.method}, {[f.kind for f in result.findings]}"
    )
    return (
        drawn,
        [promise for promise, is_broken in zip(PROMISES, broken, strict=True) if is_broken],
        f"{figures}; {said}",
        psnr,
    )


def sweep(seeds, verbose=True):
    """The share of runs that break each promise, among those that it is made of."""
    tally = Counter()
    for seed, (drawn, broken, figures, psnr) in zip(seeds, run_each(trial, seeds), strict=True):
        tally.update([*broken, "all", "clean" if drawn.endswith("clean") else "flawed"])
        tally["rated"] += drawn.endswith("clean") and psnr < BEST
        if broken and verbose:
            print(seed, drawn, "|", " ".join(broken), "|", figures, flush=True)
    among = {"doubted": "clean", "unmended": "flawed", "mistaken": "rated"}
    return {promise: tally[promise] / (tally[among.get(promise, "all")] or 1) for promise in PROMISES}
