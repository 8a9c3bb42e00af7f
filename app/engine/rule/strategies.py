"""Strategies for a table family. They differ only in their way of choosing; what surrounds it is the same for all."""

from dataclasses import asdict, replace
from functools import partial

from app.engine.rule import endings, promise, stops
from app.engine.rule.belief import predict
from app.engine.rule.conditional import Planned
from app.engine.rule.exploration import PROBE
from app.engine.rule.following import follow
from app.engine.rule.misfit import Misfit
from app.engine.rule.options import Options, Plan, Round
from app.engine.rule.premises import Stream
from app.engine.rule.probes import Probe, Probing
from app.engine.rule.problem import RuleProblem
from app.engine.rule.requests import find_out, is_committed, make_requests, remember
from app.engine.rule.standing import Standing, take_stock
from app.engine.rule.stream import Verdict, weigh_arrival
from app.engine.rule.terms import State
from app.engine.rule.ways import WAYS, Way
from app.engine.seam import Ask, Decision, Prospect, Request, Situation, Stop, Strategy, Wait, total_price
from app.wording import amount, chance, counted, listed


def _decide(way: Way, situation: Situation[RuleProblem]) -> Decision:
    if isinstance(standing := take_stock(situation), Misfit):
        return stops.contradiction(situation.problem, standing)
    turn = _Turn(way, situation, standing)
    decision = turn.in_stream(stream) if (stream := situation.problem.stream) else turn.in_pool()
    if isinstance(decision, Stop):
        return endings.conclude(decision, situation.problem, situation.answers, standing.state.loss)
    # A plan does not split its total into prices and loss, so the total stands as a bound on the prices.
    prospect = Prospect(standing.state.loss, decision.figures["plan"]["total"], at_most=True)
    return replace(decision, holds_for=standing.look.terms.holds_for(situation.left), prospect=prospect)


def choose_round(way: Way, situation: Situation[RuleProblem], standing: Standing) -> tuple[State, Options]:
    """The state that the way plans from, and its choice there. It gets the exploration share if no probe wants it."""
    look, probing = standing.look, Probing(situation, standing.state)
    state = probing.set_aside()
    options = promise.resume(situation.memo, state) or way.choose(look, state, promise.recall(situation.memo, state))
    if not options.best.ask and state.left != standing.state.left and not probing.choose(look):
        return standing.state, way.choose(look.afresh(situation.problem.planning_seconds), standing.state)
    return state, options


class _Turn:
    def __init__(self, way: Way, situation: Situation[RuleProblem], standing: Standing) -> None:
        self.way, self.situation, self.standing = way, situation, standing
        self.problem, self.look, self.state = situation.problem, standing.look, standing.state
        self.unit = situation.left.unit
        self.rest, self.out = find_out(situation, self.look.terms)

    def in_pool(self) -> Decision:
        look, is_adequate = self.look, self.look.is_adequate(self.state)
        is_probing = any(request.phase == PROBE for request in self.out)
        if self.out and (not is_adequate or is_committed(self.situation) or is_probing):
            figures = {"plan": asdict(follow(look, self.state, self.way, self._queries(self.out)).plan)}
            if self.rest:
                return Ask(self.rest, "The rest of the batch is still to be answered.", figures, self.situation.memo)
            return Wait("The next choice depends on an answer that is still out.", figures)
        probe = Probing(self.situation, self.state).choose(look)
        if probe and (probe.is_due or is_adequate):
            return self._probe(probe, self.state)
        if is_adequate:
            return self._adequate()
        state, options = choose_round(self.way, self.situation, self.standing)
        plan, ask = look.as_plan(state, options), options.best.ask
        if not ask:
            if probe:
                return self._probe(probe, self.state)
            return stops.nothing_to_ask(look, state, self.situation.left, self.way, plan)
        if not isinstance(options, Planned):
            followed = follow(look.afresh(max(look.seconds_left, 0)), state, self.way, ask).plan
            plan = followed if followed.exact else replace(followed, total=min(followed.total, plan.total))
        carried = {}
        if isinstance(options, Planned) and options.is_promise:
            carried = promise.carry(look, state, options)
        decision = self._ask(state, ask, self._explain(ask, plan), plan)
        return replace(decision, memo={**decision.memo, **carried})

    def in_stream(self, stream: Stream) -> Decision:
        situation, look, problem = self.situation, self.look, self.problem
        later = max(0, stream.arrivals - situation.arrived)
        type_ = None if situation.arriving is None else problem.types.index(situation.arriving)
        left = look.terms.read(situation.left.after(len(self.rest), total_price(self.rest)), prepared=True)
        state = replace(self.state, left=left) if self.out else self.state
        probing = Probing(situation, state)
        if type_ is not None and not self.out and (probe := probing.choose(look, type_)):
            return self._probe(probe, state)
        expects_probe = later and probing.choose(look)
        if look.is_adequate(state) and not self.out and not expects_probe:
            return self._adequate()
        planning = probing.set_aside() if expects_probe else state
        to_come = replace(stream, arrivals=later)
        verdict = weigh_arrival(look.afresh(look.seconds_left), planning, self._queries(self.out), type_, to_come)
        why = f"{counted(later, 'more case')} expected."
        if situation.arriving is not None:
            why = f"{'Asking about' if verdict.ask else 'Passing'} a case of {situation.arriving}, with {why}"
        if verdict.totals:
            asking, passing = (amount(total, self.unit) for total in verdict.totals)
            why += f" Asking has an expected total of {asking}, and passing {passing}."
        if verdict.ask or self.rest:
            return self._ask(state, verdict.ask, why, verdict.plan)
        if not self.out and not expects_probe and (stop := self._end_of_stream(later, verdict)):
            return stop
        return Wait(why, {"plan": asdict(verdict.plan)})

    def _end_of_stream(self, later: int, verdict: Verdict) -> Stop | None:
        """It ends with its last expected case, or once no case would be asked about even if every type were to hand."""
        look, state, plan = self.look, self.state, verdict.plan
        if later and verdict.wants_more:
            return None
        options = self.way.choose(look.afresh(self.problem.planning_seconds / 2), state)
        if not options.best.ask:
            return stops.nothing_to_ask(look, state, self.situation.left, self.way, look.as_plan(state, options))
        if later:
            return None
        open_types, remains = stops.describe_unresolved(look, state, self.unit)
        figures = {"plan": asdict(plan), "unresolved": [self.problem.types[type_] for type_ in open_types]}
        return endings.end_of_stream(self.problem, state.loss, self.situation.left, remains, figures)

    def _adequate(self) -> Stop:
        prediction = predict(self.problem, self.standing.belief)
        return endings.adequate(self.problem, prediction.loss, self.unit, is_existing_rule=prediction.is_existing_rule)

    def _probe(self, probe: Probe, state: State) -> Ask:
        name, sure = self.problem.name_query(probe.query), chance(probe.confidence)
        why = f"Asking about {name} tests the family, which is {sure} sure of the label. The exploration share pays."
        if self.problem.stream:
            plan = Plan(state.loss + self.look.terms.price(state.left, (probe.query,)), 0.0, exact=False)
        else:
            plan = follow(self.look, state, self.way, (probe.query,)).plan
        return self._ask(state, (probe.query,), why, plan, PROBE)

    def _ask(self, state: State, ask: Round, why: str, plan: Plan, phase: str | None = None) -> Ask:
        terms, situation = self.look.terms, self.situation
        new = make_requests(situation, terms, state, ask, phase)
        memo = remember(situation, (*self.out, *new) if self.problem.stream else new)
        return Ask((*self.rest, *new), why, {"plan": asdict(plan)}, memo, delay=terms.delay(ask) / 1000)

    def _explain(self, ask: Round, plan: Plan) -> str:
        names, loss = listed([self.problem.name_query(query) for query in ask]), self.state.loss
        why = (
            f"Asking about {names} has an expected total of {amount(plan.total, self.unit)}, "
            f"against {amount(loss, self.unit)} for acting now"
        )
        if loss > self.look.required:
            why += f", which would miss the required level of {amount(self.problem.required_loss or 0, self.unit)}"
        return (
            f"{why}." if plan.exact else f"{why}. Planning ran out of time, so the first total is only a rough figure."
        )

    def _queries(self, requests: tuple[Request, ...]) -> Round:
        return tuple(sorted(map(self.problem.query_of, requests)))


STRATEGIES: dict[str, Strategy[RuleProblem]] = {name: partial(_decide, way) for name, way in WAYS.items()}
