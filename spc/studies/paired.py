"""Differences between methods on the same trials. Scenes vary far more than these do."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from spc.studies.summary import ENDS, resampled, setting


class Difference(NamedTuple):
    """The mean PSNR of a `method` less that of the `baseline`, its 95 % interval, and its wins."""

    setting: str
    budget: str
    method: str
    baseline: str
    psnr: float
    psnr_low: float
    psnr_high: float
    wins: int
    trials: int


def differences(rows: Iterable[dict[str, str]], first: str) -> list[Difference]:
    """Of each method from the first decoder of the strategy named `first`."""
    scores: dict[tuple[str, str], dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in sorted(
        rows, key=lambda row: (row["strategy"] != first, float(row["budget"].removesuffix("%")))
    ):
        where = f"{row['scene']}, {setting(row['noise_model'], row['noise'], row['bench'])}"
        scores[where, row["budget"]][f"{row['strategy']}, {row['decoder']}"][row["trial"]] = float(
            row["psnr"]
        )
    found = []
    for (where, budget), methods in scores.items():
        (baseline, usual), *others = methods.items()
        for method, own in others:
            gains = np.nan_to_num([own[trial] - usual[trial] for trial in sorted(own.keys() & usual.keys())])
            low, high = np.percentile(resampled(len(gains)) @ gains / len(gains), ENDS)
            mean, wins = round(float(gains.mean()), 4), int(np.sum(gains > 0))
            interval = round(float(low), 4), round(float(high), 4)
            found.append(Difference(where, budget, method, baseline, mean, *interval, wins, len(gains)))
    return found


def write(found: list[Difference], folder: Path) -> None:
    """paired.csv, and paired.png with a panel for each setting."""
    with (folder / "paired.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Difference._fields, *found])
    settings = list(dict.fromkeys(each.setting for each in found))
    across = min(len(settings), 3)
    down = -(-len(settings) // across)
    figure = Figure((5.2 * across, 4 * down), layout="constrained", dpi=90)
    for number, where in enumerate(settings, 1):
        axes, here = (
            figure.add_subplot(down, across, number),
            [each for each in found if each.setting == where],
        )
        for method in dict.fromkeys(each.method for each in here):
            _, budgets, _, _, means, lows, highs, *_ = zip(
                *(e for e in here if e.method == method), strict=True
            )
            bars = np.abs(np.subtract([lows, highs], means))
            axes.errorbar(budgets, means, bars, marker="o", capsize=3, label=method.replace("$", r"\$"))
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_title(where, parse_math=False)
        axes.set_ylabel(f"PSNR above {here[0].baseline} (dB)", parse_math=False)
        axes.set_xlabel("budget")
        axes.legend(fontsize="small")
    figure.savefig(folder / "paired.png")
