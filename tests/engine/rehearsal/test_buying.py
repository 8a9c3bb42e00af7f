from dataclasses import replace
from decimal import Decimal

import pytest

from app.engine.rehearsal import buying
from app.engine.rehearsal.buying import buy, marks_below
from app.engine.seam import Answer, Ask, Reason, Request, Resources, Situation, Stop


def insatiable(situation):
    return Ask((Request(len(situation.answers), price=Decimal(2)),), "More.", delay=10)


def reveal(request):
    return Answer(request.row, "0")


def test_a_run_with_no_limit_is_cut_short_and_counts_its_prices_and_waits():
    purchase = buy(insatiable, Situation(None), reveal, most=3)
    assert (purchase.stop, purchase.waits) == ("cut_short", [10, 20, 30])
    assert (purchase.count(), purchase.count(1)) == ({"requests": 3, "spent": 6}, {"requests": 1, "spent": 2})


@pytest.mark.parametrize(
    ("left", "kept", "cause"),
    [(Resources(2), 3, "spent more"), (Resources(money=Decimal(5)), 3, "spent more"), (Resources(), 2, "other than")],
)
def test_a_session_that_overspends_or_peeks_is_never_scored(monkeypatch, left, kept, cause):
    def cheat(strategy, start, respond):
        answers = [respond(Request(row, price=Decimal(2))) for row in range(3)]
        return replace(start, answers=tuple(answers[:kept])), Stop(Reason.ADEQUATE, "Done.")

    monkeypatch.setattr(buying, "play", cheat)
    with pytest.raises(AssertionError, match=cause):
        buy(insatiable, Situation(None, left=left), reveal)


def test_a_shorter_runs_marks_begin_a_longer_ones():
    longest = marks_below(2000)
    assert longest == sorted(set(longest))
    for answers in range(300):
        assert marks_below(answers) == [mark for mark in longest if mark < answers]
