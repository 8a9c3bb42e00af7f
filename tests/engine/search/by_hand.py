"""The formulas of a search, one row at a time in plain Python."""

import math
import statistics


def normalised(value, sample):
    z = (value - statistics.mean(sample)) / statistics.stdev(sample)
    return 1 / (1 + math.exp(-1.702 * max(-3, min(3, z))))


def distance_between_rows(features):
    samples = [[value for value in column if not math.isnan(value)] for column in features.numbers.tolist()]
    columns = [
        [None if math.isnan(value) else normalised(value, sample) for value in column]
        for column, sample in zip(features.numbers.tolist(), samples, strict=True)
    ]

    def gap(a, b):
        if a is None and b is None:
            return 1
        if a is None or b is None:
            known = b if a is None else a
            return abs(known - (0 if known > 0.5 else 1))
        return abs(a - b)

    def distance(one, other):
        gaps = [gap(column[one], column[other]) for column in columns]
        gaps += [0 if column[one] == column[other] != -1 else 1 for column in features.categories]
        return math.sqrt(statistics.fmean(gap**2 for gap in gaps))

    return distance


def distance_to_heaven(goals, answers):
    def gap(goal, answer):
        value, sample = answer.values[goal.name], [other.values[goal.name] for other in answers]
        if goal.direction is None:
            misses = [abs(other - goal.target) for other in sample]
            return max(0, normalised(abs(value - goal.target), misses) - normalised(goal.tolerance, misses))
        heaven = goal.direction == "max" if goal.target is None else normalised(goal.target, sample)
        return max(0, (heaven - normalised(value, sample)) * (1 if goal.direction == "max" else -1))

    return {
        answer.row: math.sqrt(
            statistics.fmean([gap(goal, answer) ** 2 for goal in goals], [goal.weight for goal in goals])
        )
        for answer in answers
    }
