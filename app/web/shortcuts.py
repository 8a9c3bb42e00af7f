import string
from collections.abc import Sequence

MOST_BUTTONS = 12


def choose_keys(labels: Sequence[str] | None) -> dict[str, str]:
    """A key for each label: itself or its initial if that is free. The key 1 never stands for the label 0.

    Too many labels get none, and are typed instead.
    """
    keys: dict[str, str] = {}
    if labels is None or len(labels) > MOST_BUTTONS:
        return keys
    spare = string.ascii_lowercase if any(map(str.isdigit, labels)) else string.digits[1:] + string.ascii_lowercase
    initials = {label[0].lower() for label in labels}
    for label in sorted(labels, key=lambda label: len(label) > 1):
        own = [label.lower()] if len(label) == 1 else [label[0].lower()] if label[0] in string.ascii_letters else []
        keys[label] = next(key for key in [*own, *(k for k in spare if k not in initials)] if key not in keys.values())
    return keys
