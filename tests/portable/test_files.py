"""`version-1.npz` was exported from 40 rows of `tickets` and `plants` side by side, labelled by their topics."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from app.errors import Invalid
from app.portable.files import VERSION, load_rule, read_rule, write_rule
from tests.support.fitted import plants, tickets

STORED = Path(__file__).with_name("version-1.npz")
CASES = [ticket | plant for ticket, plant in zip(tickets(40)[0], plants(40)[0], strict=True)]


def rewritten(**changes):
    file = io.BytesIO()
    with np.load(STORED, allow_pickle=False) as arrays:
        np.savez(file, **dict(arrays) | changes)
    return file.getvalue()


def test_a_rule_in_the_first_format_still_predicts_as_it_did():
    rule = load_rule(STORED)
    assert rule.predict(CASES).labels == tickets(40)[1]
    assert np.array_equal(read_rule(write_rule(rule)).predict(CASES).chances, rule.predict(CASES).chances)


def test_what_is_not_a_rule_is_refused():
    pickled = rewritten(**{"rule.loss": np.array([print], dtype=object)})
    for content in b"", b"a,b\n1,2\n", STORED.read_bytes()[:-99], pickled, rewritten(manifest=np.zeros(3, np.uint8)):
        with pytest.raises(Invalid, match="not a rule"):
            read_rule(content)
    with pytest.raises(Invalid, match="newer version"):
        read_rule(rewritten(manifest=np.frombuffer(json.dumps({"version": VERSION + 1}).encode(), np.uint8)))


@pytest.mark.parametrize("part", ["roots", "columns", "lefts", "labels"])
def test_a_tree_that_points_outside_itself_is_never_walked(part):
    rule = load_rule(STORED)
    forest = replace(rule.model.forest, **{part: getattr(rule.model.forest, part) + np.uint32(10**6)})
    with pytest.raises(ValueError, match="points outside"):
        replace(rule, model=replace(rule.model, forest=forest)).predict(CASES)
