"""A scene like a photograph, which needs no file: three balls on a chequered table."""

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, frame_shape

Floats = NDArray[np.float64]

_EYE = np.array([0.0, 1.7, -4.6])  # across, up, away
_LAMP = np.array([-0.55, 0.7, -0.455])
_BALLS = ((-0.95, 0.9, 0.8), (0.9, 0.1, 0.62), (-0.2, -0.95, 0.36))  # across, away, radius
_WALL = 3.0
_MOST_SUPERSAMPLED = 1 << 18


def still_life(shape: Shape, seed: int = 0) -> Floats:
    """Grey levels from 0 to 1, with shading, soft shadows, highlights, sharp outlines and grain."""
    height, width = frame_shape(shape)
    rng, fine = np.random.default_rng(seed), 2 if height * width <= _MOST_SUPERSAMPLED else 1
    down, across = (
        (np.arange(fine * length) + 0.5 - fine * length / 2) / (fine * max(height, width))
        for length in (height, width)
    )
    balls = [
        (np.array([x, radius, z]) + rng.uniform(-0.1, 0.1, 3) * (1, 0, 1), radius) for x, z, radius in _BALLS
    ]
    waves = rng.normal(size=(12, 3)) * np.geomspace(1, 14, 12)[:, None]
    bands = np.array_split(down, -(-len(down) * len(across) // _MOST_SUPERSAMPLED))
    image = np.concatenate([_seen(*np.meshgrid(across, band), balls, waves) for band in bands])
    return image.reshape(height, fine, width, fine).mean(axis=(1, 3)).clip(0, 1)


def _seen(across: Floats, down: Floats, balls: list[tuple[Floats, float]], waves: Floats) -> Floats:
    rays = np.stack([0.8 * across, -0.8 * down - 0.24, np.ones_like(down)], axis=-1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    distances = [-_EYE[1] / np.minimum(rays[..., 1], -1e-9), (_WALL - _EYE[2]) / rays[..., 2]]
    for centre, radius in balls:
        along = rays @ (centre - _EYE)
        chord = along**2 - np.sum((centre - _EYE) ** 2) + radius**2
        distances.append(np.where(chord > 0, along - np.sqrt(np.abs(chord)), np.inf))
    met = np.argmin(distances, axis=0)
    points = _EYE + np.min(distances, axis=0)[..., None] * rays
    x, y, z = np.moveaxis(points, -1, 0)

    normals = np.where((met == 0)[..., None], (0, 1.0, 0), (0, 0, -1.0))
    lit = np.ones_like(x)
    for number, (centre, radius) in enumerate(balls, 2):
        normals[met == number] = (points[met == number] - centre) / radius
        along = (centre - points) @ _LAMP
        clearance = np.linalg.norm(centre - points - along[..., None] * _LAMP, axis=-1) - radius
        shadow = np.clip(0.5 + clearance / (0.25 * np.abs(along) + 1e-9), 0, 1)
        lit *= np.where((along > 0) & (met != number), shadow, 1)

    chequer = (np.floor(x + 0.4 * z) + np.floor(z - 0.4 * x)) % 2
    stripes = np.sin(13 * (y + 0.5 * x)) > 0
    paint = np.choose(met, [0.4 + 0.45 * chequer, 0.65 - 0.08 * x, 0.95, 0.3 + 0.65 * stripes, 0.25])
    paint *= 1 + 0.025 * np.sin(points @ waves.T).sum(axis=-1)
    mirrored = rays - 2 * np.sum(rays * normals, axis=-1, keepdims=True) * normals
    highlight = 0.7 * (met > 2) * np.maximum(mirrored @ _LAMP, 0) ** 30
    return paint * (0.22 + 0.8 * lit * np.maximum(normals @ _LAMP, 0)) + lit * highlight
