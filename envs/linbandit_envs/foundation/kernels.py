"""Compiling functions with numba. There is no fast-math: a run must round the same way in any batch."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from linbandit_envs.foundation.sources import edited_since_loading, is_ours, source_stamp

Function = TypeVar("Function", bound=Callable[..., Any])


class SourceCache(FunctionCache):
    """numba's cache, which looks only at a function's own file, tied to the source of the whole package."""

    _cache_file: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._package = function.__module__.partition(".")[0]
        self._cache_file._source_stamp = source_stamp(self._package)

    def save_overload(self, sig: Any, data: Any) -> None:
        # Modules load on first use, so after an edit this process may hold a mixture of old and new code.
        if not edited_since_loading(self._package):
            with contextlib.suppress(OSError):  # a full disk only costs the next process some time
                super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    """Users' functions are never cached on disk, since nothing tells when what they read has changed."""
    jitted: Any = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)  # type: ignore[call-overload]
    if is_ours(function.__module__) and not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with contextlib.suppress(RuntimeError):  # neither the install nor the home folder can hold a cache
            jitted._cache = SourceCache(function)
    return jitted


def kernel(function: Function) -> Function:
    """A function of numbers and arrays, compiled on its first call."""
    return cast(Function, dispatcher(function))


def inlined(function: Function) -> Function:
    """A plain function that compiled code may call too."""
    return register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function)
