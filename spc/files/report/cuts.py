"""Where an imported trace was cut."""

from typing import Any

from matplotlib.figure import Figure

from spc.files.report.plots import data_url


def excerpts(event: dict[str, Any]) -> str:
    """The trace's start, middle and end, with a line at each cut and what was averaged shaded."""
    figure = Figure((9, 5.4), layout="constrained")
    excerpts = event["excerpts"]
    for axes, excerpt in zip(figure.subplots(len(excerpts)), excerpts, strict=True):
        axes.stairs(excerpt["levels"], excerpt["edges"], baseline=None)
        for number, (first, stop) in enumerate(excerpt["kept"]):
            axes.axvspan(first, stop, color="#ff7f0e", alpha=0.15 + 0.2 * (number % 2), linewidth=0)
            axes.axvline(first, color="#b05000", linewidth=0.6)
        # What lies before and after the run is shown, but no exposure that would go without its cut.
        axes.set_xlim(
            None if excerpt["exposure"] == excerpts[0]["exposure"] else excerpt["kept"][0][0],
            None if excerpt["exposure"] == excerpts[-1]["exposure"] else excerpt["kept"][-1][1],
        )
        axes.set_title(f"from exposure {excerpt['exposure']:,}", loc="left", fontsize="medium")
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    axes.set_xlabel("sample")
    return data_url(figure)
