"""The confidence sequence against brute force."""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine.audit.betting import Wager
from app.engine.audit.record import read_record, write_ticket
from app.engine.audit.sequence import measure_sequence
from app.engine.audit.sequential import decide_sequential
from app.engine.seam import Answer, Resources, Situation
from tests.support.audits import LABELS, answering, audit_problem, drawn_cases, hard_ones, holds, run_audit


def each_next_draw(situation, truth):
    """Every case that could be drawn now, with its chance and the answer that would come back."""
    record = read_record(situation)
    wager, strata = Wager(record), situation.problem.population.strata
    rows = [row for row in range(len(truth)) if row not in record.rows]
    chances = wager.weights[strata[rows]] / wager.weights[strata[rows]].sum()
    for row, chance in zip(rows, chances, strict=True):
        ticket = write_ticket(record.draws, record.horizon, chance, chances.min(), wager.bets(strata[row], len(rows)))
        yield chance, Answer(row, LABELS[truth[row]], ticket=ticket)


@given(st.integers(0, 999), st.sampled_from(["none", "calibrated", "reversed"]), st.integers(0, 25))
def test_each_bet_is_fair_at_the_true_count_and_never_pays_less_than_nothing(seed, confidences, answered):
    predicted, confidence, truth = drawn_cases(60, 0.7, confidences, seed)
    end = run_audit(audit_problem(predicted, confidence, half_width=0.02), truth, seed, left=Resources(answered)).end
    draws = list(each_next_draw(end, truth))
    for side, hits in enumerate([predicted == truth, predicted != truth]):
        bets = [answer.ticket[4 + 3 * side :][:3] for _, answer in draws]
        each = zip(draws, bets, strict=True)
        mean = sum(chance * (floor + hits[a.row] * slope / chance) for (chance, a), (floor, _, slope) in each)
        assert len({bet[1:] for bet in bets}) == 1
        assert mean == pytest.approx(bets[0][1] + bets[0][2] * sum(hits[answer.row] for _, answer in draws))
        assert min(floor for floor, *_ in bets) > 0


@pytest.mark.parametrize("truth", [[0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]])
def test_over_every_order_of_draws_the_chance_of_ever_missing_is_within_the_level(truth):
    problem = audit_problem([0] * 6, np.array([0.99, 0.99, 0.9, 0.9, 0.3, 0.3]), level=0.5, half_width=0.3)

    def chance_of_missing(situation):
        if not holds(measure_sequence(read_record(situation)), truth.count(0) / 6):
            return 1
        draws = each_next_draw(situation, truth) if len(situation.answers) < 5 else ()
        return sum(p * chance_of_missing(replace(situation, answers=(*situation.answers, a))) for p, a in draws)

    assert 0.02 < chance_of_missing(Situation(problem)) <= 0.5


@pytest.mark.parametrize("seed", range(6))
def test_the_interval_is_the_counts_that_no_moment_has_ruled_out(seed):
    predicted, confidence, truth = drawn_cases(200, 0.75, "calibrated", seed)
    situation = Situation(audit_problem(predicted, confidence, half_width=0.12), seed=seed)
    respond = answering(truth, hard_ones(predicted, truth, 0.04))
    for step in range(45):
        if step % 7 == 0 and step not in read_record(situation).rows:
            situation = replace(
                situation, answers=(*situation.answers, Answer(step, LABELS[truth[step]], bought=False))
            )
        if not (requests := getattr(decide_sequential(situation), "requests", None)):
            break
        answer = replace(respond(requests[0]), ticket=requests[0].ticket)
        situation = replace(situation, answers=(*situation.answers, answer))

    def fewest(side):
        def is_hit(answer):
            return answer.label is not None and (answer.label == LABELS[predicted[answer.row]]) != side

        def is_ruled_out(count):
            wealth = 1
            for answer in situation.answers:
                if answer.ticket:
                    floor, base, slope = answer.ticket[4 + 3 * side :][:3]
                    wealth *= (floor + is_hit(answer) * slope / answer.ticket[2]) / (base + slope * count)
                if wealth >= 40:
                    return True
                count -= is_hit(answer)
            return False

        return next(count for count in range(sum(map(is_hit, situation.answers)), 201) if not is_ruled_out(count))

    found = measure_sequence(read_record(situation))
    assert (found.low, found.high) == (fewest(0) / 200, (200 - fewest(1)) / 200)
    assert found.high - found.low < 0.5


def test_cases_are_drawn_as_often_as_their_recorded_chances_say():
    problem = audit_problem([0] * 8, np.array([0.99, 0.5, 0.99, 0.5, 0.99, 0.99, 0.8, 0.99]), half_width=0.01)
    known = (Answer(2, "0", bought=False), Answer(3, "1", bought=False))
    requests = [decide_sequential(Situation(problem, known, seed=seed)).requests[0] for seed in range(1500)]
    chances = {request.row: request.ticket[2] for request in requests}
    assert sorted(chances) == [0, 1, 4, 5, 6, 7]
    assert sum(chances.values()) == pytest.approx(1)
    assert chances[1] > 1.3 * chances[0] == 1.3 * requests[0].ticket[3]
    for row, chance in chances.items():
        assert abs(sum(request.row == row for request in requests) - 1500 * chance) < 3.5 * math.sqrt(1500 * chance)


def test_an_answer_that_is_missing_never_narrows_the_interval():
    predicted, confidence, truth = drawn_cases(2000, 0.8, "calibrated")
    end = run_audit(audit_problem(predicted, confidence), truth, left=Resources(80, Decimal(99))).end
    whole = measure_sequence(read_record(end))
    for gone in end.answers[:60:3]:
        others = tuple(answer for answer in end.answers if answer is not gone)
        still_out = replace(end, answers=others, memo={"unfiled": [[gone.row, *gone.ticket]]})
        declined = replace(end, answers=(*others, replace(gone, label=None, failure="cannot_tell")))
        without = measure_sequence(read_record(still_out))
        assert without == measure_sequence(read_record(declined))
        assert without.low <= whole.low < whole.high <= without.high
    assert measure_sequence(read_record(replace(end, answers=end.answers[::-1]))) == whole
