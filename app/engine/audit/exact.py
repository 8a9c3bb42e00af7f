"""The exact interval for one or two strata, each sampled at random without replacement."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from app.engine.arrays import Flags, Floats, Ints

COARSE, FINE = 60, 340  # how many counts are tried over a stratum's whole range, and near what was seen
SCREENING = 0.01  # the share of the tail spent at each end of two strata, on counts that their own samples refute


class Sampled(NamedTuple):
    size: int
    drawn: int
    hits: int


@lru_cache(256)
def fewest_hits(strata: tuple[Sampled, ...], tail: float) -> int:
    """The smallest total that, split between the strata somehow, gives so good a result with more than that chance."""
    first, second = (*(stratum for stratum in strata if stratum.drawn), Sampled(0, 0, 0), Sampled(0, 0, 0))[:2]
    (ones, chances), (others, other_chances) = _tabulate(first), _tabulate(second)
    at_least = np.hstack([other_chances[:, ::-1].cumsum(axis=1)[:, ::-1], np.zeros((len(others), 1))])
    screening = SCREENING * tail * bool(second.size)
    # A count speaks for those down to the one tried before it, which can only be less likely.
    is_possible = chances @ at_least[:, _find_needed(first, second)].T > tail - 4 * screening
    is_possible &= np.outer(_screen(chances, first.hits, screening), _screen(other_chances, second.hits, screening))
    totals = np.r_[0, ones[:-1] + 1][:, None] + np.r_[0, others[:-1] + 1]
    return max(int(totals[is_possible].min()), first.hits + second.hits)


def rank(first: Sampled, second: Sampled, hits: Ints, other_hits: Ints) -> Floats:
    """How good a result is. Any order keeps the interval exact; that of an approximate lower limit keeps it short."""
    (one, margin), (other, other_margin) = _approximate(first, hits), _approximate(second, other_hits)
    return np.asarray(one + other - np.hypot(margin, other_margin))


def _approximate(stratum: Sampled, hits: Ints) -> tuple[Floats, Floats]:
    """The stratum's estimated hits, and how far below that Wilson's limit lies."""
    drawn = max(stratum.drawn, 1)
    lowest = (hits + 2 - 2 * np.sqrt(hits * (drawn - hits) / drawn + 1)) / (drawn + 4)
    return stratum.size * hits / drawn, stratum.size * (hits / drawn - lowest)


def _find_needed(first: Sampled, second: Sampled) -> Ints:
    """[hits in the first stratum] -> the fewest in the second that rank as high as the result that was seen."""
    seen, results = rank(first, second, np.array(first.hits), np.array(second.hits)), np.arange(first.drawn + 1)
    needed = np.zeros_like(results)
    for step in 2 ** np.arange(second.drawn.bit_length() + 1)[::-1]:
        tried = np.minimum(needed + step - 1, second.drawn)
        needed = np.where(rank(first, second, results, tried) < seen - 1e-6, tried + 1, needed)
    return needed


def _screen(chances: Floats, hits: int, level: float) -> Flags:
    at_least, at_most = chances[:, hits:].sum(axis=1), chances[:, : hits + 1].sum(axis=1)
    return np.asarray((at_least >= level) & (np.r_[1, at_most[:-1]] >= level))


def _tabulate(stratum: Sampled) -> tuple[Ints, Floats]:
    """Counts of hits that the stratum may hold, and [count, hits drawn] -> the hypergeometric chance."""
    size, drawn, hits = stratum
    counts, results = np.arange(min(size, COARSE + FINE) + 1), np.arange(drawn + 1)
    if size > COARSE + FINE:
        share = (hits + 1) / (drawn + 2)
        reach = 4 * np.sqrt(share * (1 - share) / drawn) + 8 / drawn
        near = np.linspace(max(0, share - reach), min(1, share + reach), FINE)
        counts = np.unique(np.rint(size * np.r_[np.linspace(0, 1, COARSE), near]).astype(int))
    logs = _log_ways(counts[:, None], results) + _log_ways(size - counts[:, None], drawn - results)
    return counts, np.exp(logs - _log_ways(np.array(size), np.array(drawn)))


def _log_ways(among: Ints, chosen: Ints) -> Floats:
    return np.asarray(gammaln(among + 1) - gammaln(chosen + 1) - gammaln((among - chosen + 1).clip(0)))
