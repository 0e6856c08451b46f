"""The `foldwise` command."""

import typer

from foldwise.cli import operate

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(operate.app)


def main() -> None:
    app(prog_name="foldwise")
