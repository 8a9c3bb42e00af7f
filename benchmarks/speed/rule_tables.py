"""Sessions on a table of rules."""

from functools import partial

from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench
from benchmarks.speed.labelling import press, say

TYPES = 100
NOISY = {"answer_error": 0.1, "repeat_answers": "independent"}


def by_rules(bench: Bench, count: int) -> None:
    api, rules = bench.api, inputs.rules(count, TYPES)
    with bench.timed("API: create the family"):
        family = api.family(rules)
    types = [f"t{t}" for t in range(TYPES) for _ in range(1 + t % 40)]
    pool = api.pool([{"type": type_} for type_ in types])
    prices = {"by_type": {f"t{t}": 1 + t * 7 % 76 / 4 for t in range(TYPES)}}
    sure = api.rule_settings(pool_id=pool, family_id=family, price=prices, max_requests=20)
    for what, settings in ("", sure), (", with answers that err", sure | NOISY):
        truth = [rules[0]["labels"][type_] for type_ in types]
        bench.answer(bench.start(settings), partial(say, truth), 20, what)
        bench.answer_at_desk(bench.start(settings), partial(press, truth), what)
    session = bench.start(sure)
    bench.load({"the session": session}, runs=1)
    bench.call("the comparison", f"{session}/comparison")
    bench.call("the policy", f"{session}/policy")
    bench.call("a what-if", f"{session}/what-if", {})
    stream = api.start_rule(**sure, stream={"arrivals": 500})
    for type_ in range(15):
        bench.call("an arrival", f"{stream}/arrivals", {"values": {"type": f"t{type_}"}})
        if query := api.next(stream):
            api.answer(query, label=rules[0]["labels"][f"t{type_}"])
    bench.restart(session, partial(say, truth))
