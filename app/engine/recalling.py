"""Keeping what was worked out from the first so many answers. Any process would work out the same."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from cachetools import LRUCache

from app.engine.seam import Answer


@dataclass
class _Entry[ValueT]:
    answers: tuple[Answer, ...]
    value: ValueT = field(init=False)
    is_known: bool = False
    working: threading.Lock = field(default_factory=threading.Lock)


class ByAnswers[ValueT]:
    """A correction among an entry's answers voids it. Threads that want the same entry share the work."""

    def __init__(self, most: int) -> None:
        self._kept: LRUCache[Hashable, _Entry[ValueT]] = LRUCache(most)
        self._guard = threading.Lock()

    def get(self, key: Hashable, answers: tuple[Answer, ...], work_out: Callable[[], ValueT]) -> ValueT:
        with self._guard:
            if (entry := self._kept.get(key)) is None or entry.answers != answers:
                entry = self._kept[key] = _Entry(answers)
        with entry.working:
            if not entry.is_known:
                entry.value, entry.is_known = work_out(), True
            return entry.value


def round_down(size: int, digits: int) -> int:
    """To so many binary digits. Sizes with few digits are among those with more, so their fits are shared."""
    dropped = max(0, size.bit_length() - digits)
    return size >> dropped << dropped
