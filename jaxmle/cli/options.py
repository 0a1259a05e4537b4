"""Options that several commands share, as dataclasses."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text, show_default=False)


Seed = Annotated[int, option("INTEGER", "The same seed gives the same result. Default 0.")]
MaxTime = Annotated[float | None, option("SECONDS", "Give up after this long.")]


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer takes it, with an option for each field of its dataclass arguments."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {k: x.annotation for k, x in own.items() if is_dataclass(x.annotation)}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run
