"""The share of a session's limits that is kept for asking where the family is confident, in case it is wrong."""

import math
from collections.abc import Iterable
from dataclasses import replace

from app.engine.rule.prices import Left
from app.engine.seam import Answer, Request
from app.money import to_millionths

PROBE = "probe"
CONFIDENT = 0.9


class Allowance:
    """What is left of the exploration share. `left` is what remains of the limits after `paid`."""

    def __init__(self, share: float, paid: Iterable[Answer | Request], left: Left) -> None:
        self.share = share
        bought = [one for one in paid if isinstance(one, Request) or one.bought] if share else []
        probes = [one for one in bought if one.phase == PROBE]
        self._spent, self._probed = (sum(to_millionths(one.price) for one in some) for some in (bought, probes))
        self._counts = len(bought), len(probes)
        requests = self._unused(left.requests, *self._counts)
        money = self._unused(left.money, self._spent, self._probed)
        self.for_probes = replace(left, requests=requests, money=money)
        self.for_strategy = replace(
            left,
            requests=None if left.requests is None else left.requests - (requests or 0),
            money=None if left.money is None else left.money - (money or 0),
        )

    def is_due(self, charge: int) -> bool:
        """Whether probes, with one more, would still be within their share of what has been spent."""
        bought, probes = self._counts
        return self._probed + charge <= self.share * (self._spent + charge) and probes + 1 <= self.share * (bought + 1)

    def _unused(self, left: int | None, spent: int, probed: int) -> int | None:
        return None if left is None else max(0, min(left, math.floor(self.share * (left + spent) + 1e-9) - probed))
