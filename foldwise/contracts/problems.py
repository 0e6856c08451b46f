"""Errors: the RFC 9457 document, and the exceptions that become one."""

from collections.abc import Iterable
from difflib import get_close_matches
from http import HTTPStatus

from foldwise.contracts.base import Output


class FieldError(Output):
    pointer: str
    """A JSON pointer to the field at fault, such as `/models/0/estimator`."""
    detail: str
    """What was received, and the fix."""


class Problem(Output):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


class FoldwiseError(Exception):
    """A failure whose message is written for the caller."""

    status = 500

    def problem(self) -> Problem:
        return Problem(title=HTTPStatus(self.status).phrase, status=self.status, detail=str(self))


class Invalid(FoldwiseError):
    """The request or the file cannot be used as it is."""

    status = 422

    def __init__(self, pointer: str, detail: str) -> None:
        super().__init__(pointer, detail)
        self.pointer = pointer
        self.detail = detail

    def __str__(self) -> str:
        return self.detail

    def problem(self) -> Problem:
        errors = [FieldError(pointer=self.pointer, detail=self.detail)]
        return super().problem().model_copy(update={"errors": errors})


class InvalidFields(FoldwiseError):
    """Several faults of one request, reported together."""

    status = 422

    def __init__(self, errors: list[FieldError]) -> None:
        super().__init__(errors)
        self.errors = errors

    def __str__(self) -> str:
        return " ".join(error.detail for error in self.errors)

    def problem(self) -> Problem:
        return super().problem().model_copy(update={"errors": self.errors})


class Malformed(Invalid):
    """The body is not JSON, or not a multipart form."""

    status = 400


class TooLarge(Invalid):
    status = 413


class Unauthorized(FoldwiseError):
    status = 401


class Forbidden(FoldwiseError):
    status = 403


class NotFound(FoldwiseError):
    status = 404


class UnknownId(Invalid):
    """A field names something that the project does not have."""

    status = 404


class Conflict(FoldwiseError):
    """The request is sound, but the job or dataset is in no state for it."""

    status = 409


class TooManyJobs(FoldwiseError):
    status = 429


class Unavailable(FoldwiseError):
    """The database or the storage is out of order. The same call may work later."""

    status = 503


def pointer_to(path: Iterable[str | int]) -> str:
    """The RFC 6901 pointer for a path of keys and indices."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def suggest(received: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice or, if none is near, the first few."""
    by_case = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(received.casefold(), by_case, n=1):
        return f"Did you mean {by_case[nearest[0]]!r}?"
    shown = ", ".join(repr(choice) for choice in list(by_case.values())[:12])
    return f"Choose from {shown}{', ...' if len(by_case) > 12 else '.'}"
