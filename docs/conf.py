"""The manual as a site: `sphinx-build -W docs site`."""

import re

import typer
from typer.cli import get_docs_for_click

import spc
from spc.cli.app import app as commands

project, release = "spc", spc.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "code"
autodoc_member_order, autodoc_typehints = "bysource", "none"


def as_rst(app, what, name, thing, options, lines):
    """Docstrings are plain text with `code`, and describe a field as "name:  meaning"."""
    for number, line in enumerate(lines):
        line = re.sub(r"`[^`]*`|([*|])", lambda found: "\\" * bool(found[1]) + found[0], line)
        lines[number] = re.sub(r"^([\w-]+(?:, [\w-]+)*): +", r"- `\1`: ", line)


def add_commands(app, page, source):
    if page == "commands":
        group = typer.main.get_command(commands)
        text = get_docs_for_click(obj=group, ctx=typer.Context(group), name="spc")
        source[0] += "\n" + text[text.index("\n## ") :]


def setup(app):
    app.connect("autodoc-process-docstring", as_rst)
    app.connect("source-read", add_commands)
