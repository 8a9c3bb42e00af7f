"""Confidence sequences for many totals at once, from draws that were not chosen with them in mind."""

from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.audit.record import Record

RATES = np.geomspace(0.02, 4, 12)  # the wealth is split evenly among bets of these sizes
HALVINGS = 24


class Amounts(NamedTuple):
    """What the record's cases add to the totals, each from 0 to 1. Whatever is not listed is 0."""

    cases: Ints
    totals: Ints
    values: Floats

    def joined(self, other: Amounts) -> Amounts:
        return Amounts._make(map(np.concatenate, zip(self, other, strict=True)))


def bound_totals(record: Record, amounts: Amounts, room: Floats, tails: Floats, *, is_upper: bool) -> Floats:
    """[tail, total] -> one end. `room` is [total] -> the most that the untouched cases could add.

    An amount times the least chance over its own lies between 0 and 1, and its mean is that least chance times
    what is left of the total. Betting on it, a mean is ruled out where the wealth passes 1 / tail.
    """
    known, heard = np.bincount(amounts.totals, amounts.values, len(room)), record.heard
    if not heard:
        return np.tile(known + room * is_upper, (len(tails), 1))
    least, scale = record.least_chances[:heard], np.zeros(len(record.rows))
    scale[:heard] = least / record.chances[:heard]
    stakes, won = np.expm1(-RATES if is_upper else RATES), np.zeros((len(room), len(RATES)))
    np.add.at(won, amounts.totals, np.log1p(np.outer(scale[amounts.cases] * amounts.values, stakes)))

    ruled_out = np.full((len(tails), len(room)), float(is_upper))
    possible, too_much = 1 - ruled_out, np.log(len(RATES) / tails)[:, None]
    for _ in range(HALVINGS):
        mean = (ruled_out + possible) / 2
        is_out = np.logaddexp.reduce(won - heard * np.log1p(mean[:, :, None] * stakes), axis=2) >= too_much
        ruled_out, possible = np.where(is_out, mean, ruled_out), np.where(is_out, possible, mean)

    missed = np.r_[least[::-1].cumsum()[::-1], 0][record.first_without.clip(max=heard)]
    removed = np.bincount(amounts.totals, amounts.values * missed[amounts.cases], len(room))
    return np.asarray(((heard * ruled_out + removed) / least.sum()).clip(known, known + room))
