"""Taking turns in order of arrival. Python's own locks let a newcomer pass those who are waiting."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Place:
    wish: Any = None  # what someone ahead could do for them
    outcome: Any = None  # and did
    called: threading.Event = field(default_factory=threading.Event)


class Line:
    def __init__(self) -> None:
        self._places: list[Place] = []
        self._guard = threading.Lock()

    @property
    def is_taken(self) -> bool:
        return bool(self._places)

    @contextmanager
    def waiting(self, place: Place) -> Iterator[None]:
        """The block runs when the place is first, or has been served."""
        with self._guard:
            self._places.append(place)
            self._places[0].called.set()
        try:
            place.called.wait()
            yield
        finally:
            self._leave(place)

    def list_wishes(self) -> list[Place]:
        """Those behind the first."""
        with self._guard:
            return [place for place in self._places[1:] if place.wish is not None]

    def serve(self, place: Place, outcome: object) -> None:
        place.outcome = outcome
        self._leave(place)
        place.called.set()

    def _leave(self, place: Place) -> None:
        with self._guard:
            if place in self._places:
                self._places.remove(place)
            if self._places:
                self._places[0].called.set()
