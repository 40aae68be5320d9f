"""What `spc check` does with a rig."""

from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from spc._support.limits import Shape
from spc.cli import experiment
from spc.cli.facts import say
from spc.errors import RigError
from spc.files.plan_kinds import plan_for
from spc.plans import Rademacher
from spc.plans.base import first_batch


class Checked(NamedTuple):
    """The rig's frame, and its exposures a second."""

    shape: Shape
    rate: float


def run(path: Path) -> Checked:
    from calibration import selftest  # It is slow to load, and `spc lab` needs only `Checked`.

    described = experiment.read(path)
    with described.rig.open() as rig:
        plan = described.plan and plan_for(described.plan, rig.info.shape)
        say("rig", rig.info.name)
        say("frame", "{}x{}, {} channel(s)".format(*rig.info.shape, rig.info.channels))
        rate = selftest.rate(rig, first_batch(plan or Rademacher(768), rig.info.shape))
        say("rate", f"{rate:,.{0 if rate > 100 else 1}f} exposures a second")
        if plan is not None:
            exposures = plan.exposures
            say(
                "plan", f"{exposures:,} exposures, about {timedelta(seconds=round(exposures / rate))} (h:m:s)"
            )
        verdicts = selftest.prove_order(rig)
        if verdicts[0].grade == "ok":
            verdicts += selftest.prove_light(rig)
    for verdict in verdicts:
        say(verdict.grade, verdict.finding)
        if verdict.advice:
            say("  try", verdict.advice)
    if failures := [verdict.finding for verdict in verdicts if verdict.grade == "failed"]:
        raise RigError(f"The rig failed its check. {failures[0]}")
    return Checked(rig.info.shape, rate)
