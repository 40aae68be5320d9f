"""The entry point: finds the commands, and turns errors into a message and an exit code."""

import atexit
import gc
import io
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from spc._support import own_code
from spc.cli import commands
from spc.errors import SpcError

app = typer.Typer(
    help="A single-pixel camera: capture, record, reconstruct.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name.rstrip("_"))(import_module(f"{commands.__name__}.{module.name}").command)


def main(arguments: list[str] | None = None) -> None:
    # Importing Numba makes many objects that live to the end. Sweeping them is a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # `kill` then unwinds as Ctrl-C does, which leaves the mirrors idle and notes the stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):  # A name that the console cannot spell must not end a batch.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with own_code.reported():
            app(arguments, prog_name="spc")
    except (SpcError, OSError, MemoryError) as error:
        print("Error:", str(error) or "out of memory.", *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(1)
