"""The `foldwise` command. Modules import what is slow only when a command runs."""

import sys

import typer

from foldwise.cli import analyses, demo, gate, manage, operate

app = typer.Typer(
    help="How good a model is, how sure that figure is, and why the model errs.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (demo, analyses, gate, manage, operate):
    app.add_typer(commands.app)


def main() -> None:
    # httpx loads its own command line, with click and pygments, unless that fails to import.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    app(prog_name="foldwise")
