"""From settings and answers that go by names to the engine's positions."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from app.engine.arrays import Floats
from app.errors import Invalid
from app.services.purposes.base import Given
from app.wording import listed, quoted


class Names:
    """Positions in a list of labels or types, with a message for a name that is not there."""

    def __init__(self, noun: str, names: Sequence[str]) -> None:
        self.noun, self.names, self._places = noun, names, {name: place for place, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str, setting: str = "") -> int:
        if name not in self._places:
            where, known = (
                f", in `{setting}`" if setting else "",
                listed([quoted(n) for n in self.names[:999]], most=12),
            )
            raise Invalid(f"The {self.noun} {quoted(name)} is unknown{where}. The {self.noun}s are {known}.")
        return self._places[name]

    def find_all(self, names: Iterable[str], setting: str) -> list[int]:
        return [self.find(name, setting) for name in names]

    def spread(self, values: Mapping[str, float], setting: str) -> Floats:
        """0 for the names that are left out."""
        spread = np.zeros(len(self))
        spread[self.find_all(values, setting)] = list(values.values())
        return spread


def check_label(labels: Names, given: Given, session: str) -> None:
    if given.values is not None or (given.label is None and given.failure not in ("cannot_tell", "failed")):
        raise Invalid(f'An answer in {session} is a `label`, or else the `failure` "cannot_tell" or "failed".')
    if given.label is not None and given.failure:
        raise Invalid("An answer with a `label` has no `failure`.")
    if given.label is not None:
        labels.find(given.label)


def read_losses(
    labels: Names, given: float | Mapping[str, Mapping[str, float]], setting: str, predicted: Sequence[int]
) -> Floats:
    """[true label, each of the labels that may be predicted]"""
    right = np.eye(len(labels), dtype=bool)
    loss = np.where(right, 0, np.nan if isinstance(given, Mapping) else given)
    for true, row in given.items() if isinstance(given, Mapping) else ():
        loss[labels.find(true, setting), labels.find_all(row, setting)] = list(row.values())
    if len(gaps := np.argwhere(np.isnan(loss := loss[:, predicted]))):
        true, said = quoted(labels.names[gaps[0, 0]]), quoted(labels.names[predicted[gaps[0, 1]]])
        raise Invalid(f"{setting} does not say what it costs to predict {said} when the truth is {true}.")
    return loss
