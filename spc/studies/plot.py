"""A study's plot: one panel for each setting and metric."""

from collections import defaultdict
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spc import scenes, theory
from spc.studies.design import Study
from spc.studies.summary import Curve

_LABELS = {"mse": "mean squared error", "psnr": "PSNR (dB)", "ssim": "SSIM"}
_PANELS_ACROSS = 3
_MARKERS = "osx^+Dv"  # Hollow and all different, so that curves that coincide both show.


def plot(study: Study, curves: list[Curve]) -> Figure:
    settings: dict[str, list[Curve]] = defaultdict(list)
    for curve in curves:
        settings[curve.setting].append(curve)
    only_edges = set(study.scenes) <= {"step", *scenes.NAMES}
    metrics = study.metrics or (["mse"] if only_edges else ["psnr", "ssim"])
    panels = list(product(settings, metrics))
    across = len(metrics) if len(metrics) > 1 else min(len(panels), _PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(5.2 * across, 4.6 * down), layout="constrained", dpi=90)
    for number, (setting, metric) in enumerate(panels, 1):
        axes = figure.add_subplot(
            down, across, number, xscale="log", yscale="log" if metric == "mse" else "linear"
        )
        for curve, marker in zip(settings[setting], cycle(_MARKERS)):
            _draw(axes, curve, metric, marker)
        if study.bound and metric == "mse" and curve.noise_model == "mirror":
            _draw_bound(axes, study, curve)
        axes.set_title(setting, parse_math=False)
        axes.set(xlabel=f"budget in {study.count}" + ", as a share of the pixels" * curve.in_shares)
        axes.set_ylabel(_LABELS[metric])
        axes.set_xticks(curve.budgets, curve.labels)
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
        for text in axes.legend(fontsize="small").get_texts():
            text.set_parse_math(False)
    return figure


def _draw(axes: Axes, curve: Curve, metric: str, marker: str) -> None:
    (means, (low, high)), label = curve.figures(metric), f"{curve.strategy}, {curve.decoder}"
    seen = np.ones(len(means), bool)
    if metric == "mse":
        label += "" if np.isnan(curve.slope) else f": slope {curve.slope:.2f}"
        # An interval that reaches zero has no end on a log axis, so it is cut two decades down.
        seen, low = means > 0, np.maximum(low, means / 100)
    (line,) = axes.plot(curve.budgets[seen], means[seen], marker=marker, ms=8, mfc="none", label=label)
    axes.fill_between(curve.budgets[seen], low[seen], high[seen], color=line.get_color(), alpha=0.2, lw=0)


def _draw_bound(axes: Axes, study: Study, curve: Curve) -> None:
    height, width = study.drawn_shape
    counts = curve.budgets * (height * width / 100 if curve.in_shares else 1)
    bounds = [theory.bound(round(k), height, float(curve.noise), 1 if width == 1 else 2) for k in counts]
    axes.plot(curve.budgets, bounds, "k--", label="Theorem 1's bound")
