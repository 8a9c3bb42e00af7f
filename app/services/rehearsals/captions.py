"""A rehearsal's result in words, for a page and for a terminal alike."""

from collections.abc import Callable
from dataclasses import dataclass

from app.engine.rehearsal.buying import CUT_SHORT
from app.services.rehearsals.standings import Standing
from app.wording import STOP_NAMES, figure, percent, quoted, round_estimate

STOPS = {reason: name.lower() for reason, name in STOP_NAMES.items()} | {CUT_SHORT: "cut short"}
PROTOCOLS = {"pool": " on the whole pool", "holdout": " with a holdout", None: ""}


@dataclass(frozen=True)
class Caption:
    heading: str
    show: Callable[[float], str] = figure


CAPTIONS = {
    "win": Caption("Win", "{:.1f}".format),
    "total": Caption("Total cost"),
    "error": Caption("Error", percent),
    "requests": Caption("Answers"),
    "spent": Caption("Spent"),
    "half_width": Caption("Margin", lambda share: f"±{100 * share:.1f}"),
    "reached": Caption("Reached its aim", lambda share: percent(share, 0)),
    "held": Caption("Held the truth", lambda share: percent(share, 0)),
}
BESIDE_THE_SCORE = {
    "win": ("requests", "spent"),
    "total": ("error", "requests", "spent"),
    "requests": ("spent", "half_width", "reached", "held"),
}


def tabulate(score: str, standings: list[Standing]) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row of means for each strategy. The score also has its quartiles."""
    main, others = CAPTIONS[score], BESIDE_THE_SCORE[score]
    headings = [main.heading, "Middle half", *(CAPTIONS[name].heading for name in others)]
    rows = []
    for figures in (standing.figures for standing in standings):
        middle = f"{main.show(figures[score].low)} to {main.show(figures[score].high)}"
        means = (CAPTIONS[name].show(figures[name].mean) for name in others)
        rows.append([main.show(figures[score].mean), middle, *means])
    return headings, rows


def tabulate_rule_quality(results: list[Standing]) -> list[list[str]]:
    """Return the mean expected loss, actual loss and recall of each label, as rows with a cell for each strategy.

    Labels come in order of rising recall. There are no rows unless the runs are of a rule and recorded these figures.
    """
    if not all(result.recall for result in results):
        return []
    rows = [
        [heading, *(figure(round_estimate(result.figures[name].mean)) for result in results)]
        for name, heading in (("expected_loss", "Expected loss"), ("loss", "Actual loss"))
        if all(name in result.figures for result in results)
    ]
    recall = results[0].recall
    for label in sorted(recall, key=lambda label: recall[label].mean):
        cells = (percent(result.recall[label].mean, 0) if label in result.recall else "" for result in results)
        rows.append([f"Recall of {quoted(label)}", *cells])
    return rows


def describe_stops(standing: Standing) -> str:
    if len(standing.stops) == 1:
        return STOPS[next(iter(standing.stops))]
    return ", ".join(f"{STOPS[reason]} ({count})" for reason, count in standing.stops.items())
