"""Whether one distribution of results is really better than another."""

from collections.abc import Mapping

from app.engine.arrays import Floats

LEVEL, LEAST_DELTA = 0.05, 0.195


def differ(one: Floats, other: Floats) -> bool:
    """Only if a rank test says so and Cliff's delta is more than small. Either alone is too easily impressed."""
    from scipy.stats import mannwhitneyu  # here, because it is large and nothing else in a server needs it

    test = mannwhitneyu(one, other)
    delta = 2 * float(test.statistic) / (len(one) * len(other)) - 1
    return bool(test.pvalue < LEVEL and abs(delta) > LEAST_DELTA)


def rank(costs: Mapping[str, Floats]) -> dict[str, int]:
    """From the lowest mean up. Each shares a rank until one differs from that rank's first."""
    ranks: dict[str, int] = {}
    firsts: list[str] = []
    for name in sorted(costs, key=lambda name: costs[name].mean()):
        if not firsts or differ(costs[firsts[-1]], costs[name]):
            firsts.append(name)
        ranks[name] = len(firsts)
    return ranks
