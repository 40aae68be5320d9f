"""From trials to curves: mean error against budget, with confidence intervals and a fitted slope."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CURVE_KEYS = ("scene", "noise_model", "noise", "strategy", "decoder", "bench")
_RESAMPLES = 1000
ENDS = 2.5, 97.5


@dataclass(frozen=True, eq=False)
class Curve:
    """Means over trials at each of the `budgets`, which are per cent of the pixels if `in_shares`.

    Intervals are 95 % bootstrap intervals, shaped (2, budgets). The slope is that of log MSE on log budget.
    """

    scene: str
    noise_model: str
    noise: str
    strategy: str
    decoder: str
    bench: str
    budgets: NDArray[Any]
    in_shares: bool
    exposures: NDArray[np.float64]
    mse: NDArray[np.float64]
    interval: NDArray[np.float64]
    slope: float
    slope_interval: tuple[float, float]
    psnr: NDArray[np.float64]
    psnr_interval: NDArray[np.float64]
    ssim: NDArray[np.float64]
    ssim_interval: NDArray[np.float64]

    @property
    def setting(self) -> str:
        """All that the curves of one panel share."""
        return f"{self.scene}, {setting(self.noise_model, self.noise, self.bench)}"

    @property
    def labels(self) -> list[str]:
        return [f"{budget:.12g}" + "%" * self.in_shares for budget in self.budgets]

    def figures(self, metric: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return getattr(self, metric), self.interval if metric == "mse" else getattr(
            self, f"{metric}_interval"
        )


def setting(noise_model: str, noise: str, bench: str) -> str:
    light = f"{noise} photons a pixel" if noise_model == "photons" else f"noise {noise} per {noise_model}"
    return light + f", {bench} bench" * (bench != "ideal")


def summarise(rows: Iterable[dict[str, str]]) -> list[Curve]:
    grouped: dict[tuple[str, ...], list[dict[str, str]]] = defaultdict(list)
    for row in rows:
        grouped[tuple(row[key] for key in CURVE_KEYS)].append(row)
    return [_curve(key, group) for key, group in grouped.items()]


def _curve(key: tuple[str, ...], rows: list[dict[str, str]]) -> Curve:
    in_shares = rows[0]["budget"].endswith("%")

    def budget(row: dict[str, str]) -> float:
        return (float if in_shares else int)(row["budget"].removesuffix("%"))

    rows = sorted(rows, key=lambda row: (int(row["trial"]), budget(row)))
    budgets = np.unique(list(map(budget, rows)))
    errors, exposures, psnr, ssim = (
        np.array([float(row[name]) for row in rows]).reshape(-1, len(budgets))
        for name in ("mse", "exposures", "psnr", "ssim")
    )
    # Whole trials are drawn, because the budgets of one trial share a scene.
    draws = resampled(len(errors))

    def interval(figures: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.percentile(draws @ figures / len(figures), ENDS, axis=0)

    low, high = np.percentile([_slope(budgets, means) for means in draws @ errors], ENDS)
    return Curve(
        **dict(zip(CURVE_KEYS, key, strict=True)),
        budgets=budgets,
        in_shares=in_shares,
        exposures=exposures.mean(axis=0),
        mse=errors.mean(axis=0),
        interval=interval(errors),
        slope=_slope(budgets, errors.mean(axis=0)),
        slope_interval=(low, high),
        psnr=psnr.mean(axis=0),
        psnr_interval=interval(psnr),
        ssim=ssim.mean(axis=0),
        ssim_interval=interval(ssim),
    )


def resampled(trials: int) -> NDArray[Any]:
    """How often each trial comes in each resample of the bootstrap."""
    return np.random.default_rng(0).multinomial(trials, np.full(trials, 1 / trials), _RESAMPLES)


def _slope(budgets: NDArray[Any], means: NDArray[np.float64]) -> float:
    usable = means > 0
    return (
        float(np.polyfit(np.log(budgets[usable]), np.log(means[usable]), 1)[0])
        if usable.sum() > 1
        else np.nan
    )


def write_summary(curves: list[Curve], path: Path) -> None:
    rows = [_point(curve, index) for curve in curves for index in range(len(curve.budgets))]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def _point(curve: Curve, index: int) -> dict[str, str]:
    row = {key: getattr(curve, key) for key in CURVE_KEYS if key != "bench"}
    row |= {"budget": curve.labels[index], "exposures": f"{curve.exposures[index]:.6g}"}
    for name in ("mse", "slope", "psnr", "ssim"):
        figures = (
            [curve.slope, *curve.slope_interval]
            if name == "slope"
            else np.vstack(curve.figures(name))[:, index]
        )
        row |= {
            name + end: f"{figure:.6g}" for end, figure in zip(("", "_low", "_high"), figures, strict=True)
        }
    return row | {"bench": curve.bench}
