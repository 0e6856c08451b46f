"""The two ways in which kernels are compiled.

Neither counts references to arrays, which would cost more than a small node's arithmetic, so
neither can allocate: callers pass in the room that they need. Numba's cache notices a change only
in a kernel's own file, so a kernel and all its parts share one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """For a function that Python calls."""
    return cast(Function, njit(cache=True, nogil=True, _nrt=False, error_model="numpy")(function))


def part(function: Function, fastmath: bool | set[str] = False) -> Function:
    """For a function that only kernels call. It is merged into them, and cached with them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "fastmath": fastmath}
    return cast(
        Function, njit(_nrt=False, error_model="numpy", forceinline=True, **options)(function)
    )


def vector_part(function: Function) -> Function:
    """A part whose sums may be regrouped, so that they can use vector instructions."""
    return part(function, fastmath={"reassoc", "contract"})
