"""Bounded caches of what the database holds. Any of it can be dropped and rebuilt."""

import threading
from collections.abc import Callable
from typing import Any, cast

from cachetools import LRUCache, cached


def keep_recent[LoaderT: Callable[..., Any]](
    megabytes: int, size: Callable[[Any], int]
) -> Callable[[LoaderT], LoaderT]:
    """Threads that want the same value share one load. A value above the bound is kept, alone."""
    most = megabytes * 2**20
    cache: LRUCache[Any, Any] = LRUCache(most, getsizeof=lambda value: min(most, 50_000 + size(value)))
    return cast(Callable[[LoaderT], LoaderT], cached(cache, condition=threading.Condition()))
