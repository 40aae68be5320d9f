"""The command and the Python that repeat each step, from within the page's folder."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple


class Recipe(NamedTuple):
    command: str
    python: str


@dataclass(frozen=True)
class Request:
    """What to decode, and how. The runs are of one scene."""

    runs: tuple[str, ...]
    method: str = "auto"
    psf: float | None = None
    blank: str | None = None
    diagnose: bool = True


@dataclass(frozen=True)
class Importing:
    """The options of `spc import`."""

    readings: str
    patterns: str
    shape: str = ""
    trigger: str = ""
    pairs: bool = False
    trace: bool = False
    column_major: bool = False

    def arguments(self, run: str) -> list[str]:
        given = {f"--{name.replace('_', '-')}": value for name, value in asdict(self).items() if value}
        options = (name if value is True else f"{name}={value}" for name, value in given.items())
        return ["import", *options, "-o", run]


def check(file: str) -> Recipe:
    lines = "print(selftest.prove_order(rig), selftest.prove_light(rig))"
    return Recipe(_command("check", file), _with_rig(file, "from calibration import selftest", lines))


def align(file: str) -> Recipe:
    lines = 'for _, panel in zip(range(100), alignment.levels("white", rig)):', "    print(*panel.lines)"
    return Recipe(_command("align", file), _with_rig(file, "from calibration import alignment", *lines))


def calibrate(file: str, steps: Sequence[str], left_out: Sequence[str]) -> Recipe:
    output = file.removesuffix(".yaml") + "-again.json"
    flags = [*(f"--{step}" for step in steps), *(f"--no-{step}" for step in left_out)]
    lines = (
        "ask = lambda step: input(calibration.STEPS.get(step, 'Put the scene back.'))",
        "stage = rig.stage if getattr(rig, 'simulated', False) else ask",
        f"calibration.calibrate(rig, stage, {list(steps)}).save({output!r})",
    )
    return Recipe(
        _command("calibrate", file, "-o", output, *flags), _with_rig(file, "import calibration", *lines)
    )


def capture(files: Sequence[str], run: str) -> Recipe:
    """Each file after the first extends the run."""
    again = f"{run}-again"
    commands = [
        _command("capture", _path(file), "-o", _path(again), *["--extend"] * bool(number))
        for number, file in enumerate(files)
    ]
    python = "import spc\nfrom spc.cli import experiment\n"
    for number, file in enumerate(files):
        options = "extend=True, " * bool(number) + "**described.options()"
        python += _opening(file, f"spc.capture(rig, described.plan_on(rig), {again!r}, {options})")
    return Recipe("\n".join(commands), python)


def importing(job: Importing, run: str) -> Recipe:
    from spc.cli.commands.import_ import size

    flags = "".join(f", {name}=True" for name, value in asdict(job).items() if value is True)
    trigger = f", trigger={job.trigger!r}" if job.trigger else ""
    python = f"""import spc
from spc.files.importing.job import Import
from spc.files.importing.matching import Matching

job = Import({job.readings!r}, {job.patterns!r}, Matching({size(job.shape or None)}{flags}){trigger})
spc.save(job.recording(), {f"{run}-again"!r})
"""
    return Recipe(_command(*job.arguments(f"{run}-again")), python)


def reconstruct(request: Request, output: str) -> Recipe:
    loads = [f"spc.load({run!r})" for run in request.runs]
    words, arguments = list(map(_path, request.runs)), [loads[0]]
    if loads[1:]:
        words, arguments = [*words, "--combine"], [f"[{', '.join(loads)}]"]
    for is_given, option, argument in (
        (request.method != "auto", f"--method={request.method}", repr(request.method)),
        (request.psf is not None, f"--psf={request.psf}", f"psf={request.psf}"),
        (request.blank, f"--reference={request.blank}", f"reference=spc.load({request.blank!r})"),
        (not request.diagnose, "--no-diagnose", "diagnose=False"),
    ):
        if is_given:
            words.append(option)
            arguments.append(argument)
    python = f"import spc\n\nresult = spc.reconstruct({', '.join(arguments)})\n"
    if not output.endswith(".html"):
        python += f"spc.save_result(result, {output!r})\n"
        return Recipe(_command("reconstruct", *words, "-o", _path(output)), python)
    python = f"from pathlib import Path\nfrom spc.files.report.page import page\n{python}"
    python += f"Path({output!r}).write_text(page({loads[0]}, result), 'utf-8')\n"
    no_command = "# Only Python makes the report of combined runs."
    return Recipe(no_command if loads[1:] else _command("report", *words, "-o", _path(output)), python)


def _with_rig(file: str, imports: str, *lines: str) -> str:
    return f"{imports}\nfrom spc.cli import experiment\n{_opening(file, *lines)}"


def _opening(file: str, *lines: str) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f"\ndescribed = experiment.read({file!r})\nwith described.open() as rig:\n{body}"


def _path(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _command(*words: str) -> str:
    return " ".join(["spc", *map(_for_powershell if sys.platform == "win32" else shlex.quote, words)])


def _for_powershell(word: str) -> str:
    """It takes curly quotes for straight ones too."""
    if re.fullmatch(r"[\w./-]+", word):
        return word
    return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
