import uuid

import polars as pl
import pytest

from app.tables.prose import holds_prose

NUMBERS = range(100)


@pytest.mark.parametrize(
    ("cells", "is_prose"),
    [
        ([f"My card ending {n} was declined" for n in NUMBERS], True),
        ([f"widget {'abcdefghij'[n % 10]}{'klmnopqrst'[n // 10]}" for n in NUMBERS], True),
        ([f"请问我的订单{n}什么时候到" for n in NUMBERS], True),
        (["Where is it now", None, "It has not come"], True),
        (["Neither agree nor disagree", "Strongly agree with it"] * 50, False),
        ([str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) for n in NUMBERS], False),
        ([f"2026-03-01 10:{n:02}" for n in NUMBERS], False),
        ([f"level {n % 30}" for n in NUMBERS], False),
        ([1.5, 2.0], False),
        ([None, None], False),
    ],
)
def test_sentences_and_varied_phrases_are_text_but_ids_and_choices_are_not(cells, is_prose):
    assert holds_prose(pl.Series("^odd name$", cells)) == is_prose
