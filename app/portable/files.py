"""A rule as a NumPy archive: plain arrays, and JSON that says what each is. Opening one runs no code from it.

Frozen rules are stored in this form, so a change to any of the parts needs a new version that still reads the old.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as BadCompression

import numpy as np

from app.engine.rule.fitted.calibration import Calibration
from app.engine.rule.fitted.learned.blend import Blend, Kernels
from app.engine.rule.fitted.learned.encoding import Encoding, Levels, Scale
from app.engine.rule.fitted.learned.forest import Forest
from app.engine.rule.fitted.learned.space import FeatureSpace
from app.engine.rule.fitted.learned.words import Words
from app.engine.rule.fitted.logit import Logit, Votes
from app.errors import Invalid
from app.portable.inputs import Category, Inputs, Types
from app.portable.rule import ByType, Rule
from app.tables.columns import Column

VERSION = 2  # version 1 has no `Calibration`, whose defaults change nothing
_PARTS = {
    part.__name__: part
    for part in (
        *(Rule, Types, Inputs, Column, Category, ByType, Votes, Logit, Calibration),
        *(FeatureSpace, Encoding, Scale, Levels, Words, Blend, Kernels, Forest),
    )
}


def write_rule(rule: Rule) -> bytes:
    arrays: dict[str, Any] = {}
    manifest = json.dumps({"format": "askwise rule", "version": VERSION, "rule": _pack(rule, "rule", arrays)})
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)
    return file.getvalue()


def read_rule(content: bytes) -> Rule:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as arrays:
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["version"] > VERSION:
                raise Invalid("The rule was exported by a newer version of Askwise. Upgrade to use it.")
            return Rule(**_unpack_fields(manifest["rule"], arrays))
    except (BadZipFile, BadCompression, EOFError, KeyError, TypeError, ValueError) as error:
        raise Invalid("The file is not a rule that Askwise exported, or it is damaged.") from error


def load_rule(path: str | PathLike[str]) -> Rule:
    return read_rule(Path(path).read_bytes())


def _pack(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        parts = {one.name: _pack(getattr(value, one.name), f"{path}.{one.name}", arrays) for one in fields(value)}
        return {"part": type(value).__name__, "fields": parts}
    if isinstance(value, tuple):
        return [_pack(member, f"{path}.{place}", arrays) for place, member in enumerate(value)]
    return value


def _unpack(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return tuple(_unpack(member, arrays) for member in value)
    if not isinstance(value, dict):
        return value
    return arrays[value["array"]] if "array" in value else _PARTS[value["part"]](**_unpack_fields(value, arrays))


def _unpack_fields(part: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _unpack(value, arrays) for name, value in dict(part["fields"]).items()}
