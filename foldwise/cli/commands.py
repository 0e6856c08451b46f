"""What the commands that talk to a service share: groups of options, and how they fail."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer

FAILED = 1
Command = Callable[..., None]


def command(app: typer.Typer, panel: str, name: str | None = None) -> Callable[[Command], Command]:
    """Register a command. A parameter that is a dataclass stands for all its fields as options."""

    def register(function: Command) -> Command:
        parameters = inspect.signature(function).parameters.values()
        groups = {each.name: each.annotation for each in parameters if _is_group(each)}

        @functools.wraps(function)
        def run(**values: Any) -> None:
            for group, kind in groups.items():
                fields = {field.name: values.pop(field.name) for field in dataclasses.fields(kind)}
                values[group] = kind(**fields)
            _explaining_errors(function, values)

        flat = [option for parameter in parameters for option in _options(parameter)]
        run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in flat}
        return app.command(name, rich_help_panel=panel)(run)

    return register


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


def _options(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    group = _is_group(parameter)
    options = inspect.signature(parameter.annotation).parameters.values() if group else [parameter]
    return [option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in options]


def _explaining_errors(function: Command, values: dict[str, Any]) -> None:
    from foldwise.cli.output import complain
    from foldwise.client import ClientError, ServiceError

    try:
        function(**values)
    except BrokenPipeError:
        raise  # The reader, such as `head`, has seen enough. Typer ends quietly.
    except (ClientError, OSError) as error:
        complain(error.lines() if isinstance(error, ServiceError) else [str(error)])
        raise typer.Exit(FAILED) from error
