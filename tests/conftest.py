import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from spc.cli.app import main

if "PYTEST_XDIST_WORKER" in os.environ:  # Each core has a worker already, and waiting BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Other people's recordings and sample files, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference material is not beside the checkout")
    return folder


@pytest.fixture(scope="session", params=["shared", "generated"])
def samples(request, tmp_path_factory):
    """The reference material, and then its generated twin, which every clone has."""
    if request.param == "shared":
        return request.getfixturevalue("shared")
    from tests import twins

    twins.write(folder := tmp_path_factory.mktemp("twins"))
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `spc ARGUMENTS` in this process. An error that would print a traceback fails the test."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
