"""Compiling the few loops that NumPy cannot vectorise."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """The function must allocate nothing: without reference counts, handing it many arrays is cheap."""
    options: dict[str, Any] = {
        "_nrt": False,
        "fastmath": {"reassoc", "nsz", "nnan"},  # lets sums use vector instructions
        "error_model": "numpy",
        "forceinline": function.__name__.startswith("_"),
    }
    return cast(FunctionT, numba.njit(cache=True, nogil=True, **options)(function))
