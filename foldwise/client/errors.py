"""What the client raises."""

from foldwise.contracts.problems import Problem


class ClientError(Exception):
    """The root of the client's errors. The message is written for a person."""


class NotDeclarable(ClientError):
    """Part of a model or a request is code or state, which JSON cannot carry."""


class Unreachable(ClientError):
    """The service gave no answer, retries included."""


class JobCanceled(ClientError):
    """The job was canceled before it ended."""


class StillRunning(ClientError):
    """The wait timed out. The job goes on."""


class ServiceError(ClientError):
    """The service refused a call. The message is the service's own."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status = problem.status

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """One message for each field at fault, or the problem's only one."""
        return [
            f"{error.pointer}: {error.detail}" if error.pointer else error.detail
            for error in self.problem.errors
        ] or [self.problem.detail]


class JobFailed(ServiceError):
    """The job was accepted, and then failed."""
