"""Scenes, and recordings of them whose readings are plain matrix products."""

import numpy as np
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter

import spc
from spc import scenes
from spc.reconstruction.judge import examine


def photo(shape, seed=0):
    """Blobs with sharp edges and a little texture, between 0 and about 1."""
    random = np.random.default_rng(seed)
    field = gaussian_filter(random.normal(size=shape), min(shape) / 6)
    return 0.2 + 0.6 * (field > np.median(field)) + 0.1 * random.random(shape)


def sparse(shape, seed):
    random, scene = np.random.default_rng(seed), np.zeros(shape)
    scene.flat[random.choice(scene.size, random.integers(1, 12))] = 1
    return scene


SCENES = {
    "photo": photo,
    "negative": lambda shape, seed: -photo(shape, seed),
    "colour": lambda shape, seed: np.dstack([photo(shape, seed + channel) for channel in range(3)]),
    "boundary": lambda shape, seed: scenes.family(scenes.FAMILIES[seed % 4], shape, seed),
    "signs": lambda shape, seed: np.random.default_rng(seed).choice([-1.0, 1.0], shape),
    "white": lambda shape, seed: np.random.default_rng(seed).normal(size=shape),
    "sparse": sparse,
    "flat": lambda shape, seed: np.ones(shape),
    "letter": lambda shape, seed: scenes.letter_f(shape),
}


def patterns(style, count, shape, seed=0):
    random, size = np.random.default_rng(seed), (count, shape[0] * shape[1])
    if style == "gaussian":
        return random.normal(size=size)
    if style == "scrambled":
        return hadamard(size[1])[random.permutation(size[1])[:count]][:, random.permutation(size[1])]
    masks = random.random(size) < (0.1 if style == "thin" else 0.5)
    if style == "columns":
        return (2 * masks - 1) * (np.arange(size[1]) % shape[1] == np.arange(count)[:, None] % shape[1])
    return 2 * masks - 1 if style == "signed" else masks


class Imported:
    """Patterns and their true readings. The noise and offset are shares of the readings' spread."""

    def __init__(self, scene, style="masks", count=400, noise=0.01, offset=0.0, seed=0):
        self.scene, self.shape, self.pairs = scene, scene.shape[:2], style == "pairs"
        self.patterns = patterns(style, count, self.shape, seed)
        shown = np.stack([self.patterns, ~self.patterns], axis=1) if self.pairs else self.patterns
        pixels = self.patterns.shape[1]
        readings = shown.reshape(-1, pixels) @ scene.reshape(pixels, *scene.shape[2:])
        self.spread = readings.std(axis=0).mean()
        draws = np.random.default_rng(seed + 1).normal(size=readings.shape)
        self.readings = readings + self.spread * (noise * draws + offset)

    def recording(self, readings=None):
        readings = self.readings if readings is None else readings
        return spc.from_arrays(self.patterns, readings, self.shape, self.pairs)


def diagnose(recording):
    """The corrected light of each exposure, and the findings."""
    return examine(recording)


def kinds(found):
    """The kinds of fault in a result or diagnosis, apart from an offset."""
    return {finding.kind for finding in found.findings} - {"offset"}


def error(image, scene):
    return np.sqrt(np.mean((image - scene) ** 2))
