"""The planners' findings, with names in place of numbers."""

from collections import Counter
from typing import Any

from pydantic import Field

from app.engine.rule import comparison, flips, tree
from app.engine.rule.options import Option, Options, Round
from app.engine.rule.problem import RuleProblem
from app.engine.rule.standing import Standing
from app.engine.seam import Answer, Reason
from app.services.fields import View


class Asking(View):
    ask: list[str]  # types
    answerers: list[str] | None = None  # one for each, where the session names any


class Choice(Asking):
    total: float


class Organisation(View):
    best: Choice
    options: list[Choice]
    lower_bound: float
    exact: bool
    available: bool = True


class Outlook(Choice):
    exact: bool
    planning_seconds: float
    planning_cost: float


class ActNow(View):
    total: float


class Comparison(View):
    act_now: ActNow
    one_step: Organisation
    conditional: Organisation
    batch: Organisation
    strategies: dict[str, Outlook]


class Flip(View):
    type: str
    answerer: str | None
    price: float
    flips_at: float
    then: Asking
    exact: bool


class Said(View):
    type: str
    answerer: str | None
    label: str | None  # None is "cannot tell"


class Node(Asking):
    answers: list[Said]
    chance: float
    expected_loss: float
    price: float
    stop: Reason | None
    branches: list[Node]
    taken: bool = Field(False, exclude=True)


def name_round(problem: RuleProblem, ask: Round) -> dict[str, Any]:
    answerers = [problem.answerer_of(query).name for query in ask] if len(problem.answerers) > 1 else None
    return {"ask": [problem.types[problem.type_of(query)] for query in ask], "answerers": answerers}


def show_comparison(standing: Standing, found: comparison.Comparison) -> Comparison:
    problem = standing.look.problem

    def choice(option: Option) -> Choice:
        return Choice(**name_round(problem, option.ask), total=option.total)

    def organisation(options: Options, available: bool) -> Organisation:
        plan, choices = standing.look.as_plan(standing.state, options), list(map(choice, options.ranked))
        return Organisation(
            best=choices[0], options=choices, lower_bound=plan.lower_bound, exact=plan.exact, available=available
        )

    organisations = {
        name: organisation(options, name != "conditional" or found.second_round_fits)
        for name, options in found.organisations.items()
    }
    strategies = {
        name: Outlook(
            **name_round(problem, outlook.ask),
            total=outlook.plan.total,
            exact=outlook.plan.exact,
            planning_seconds=outlook.seconds,
            planning_cost=outlook.seconds * problem.planning_price,
        )
        for name, outlook in found.strategies.items()
    }
    return Comparison(act_now=ActNow(total=found.act_now), strategies=strategies, **organisations)


def show_flip(problem: RuleProblem, flip: flips.Flip) -> Flip:
    then = Asking(**name_round(problem, flip.then_ask))
    return Flip(
        **_name_query(problem, flip.query), price=flip.price, flips_at=flip.flips_at, then=then, exact=flip.exact
    )


def show_node(problem: RuleProblem, node: tree.Node) -> Node:
    labels = (*problem.labels, None)
    return Node(
        **name_round(problem, node.ask),
        answers=[Said(**_name_query(problem, query), label=labels[outcome]) for query, outcome in node.outcomes],
        chance=node.chance,
        expected_loss=node.loss,
        price=node.price,
        stop=node.stop,
        branches=[show_node(problem, branch) for branch in node.branches],
    )


def show_answer(problem: RuleProblem, answer: Answer) -> Said:
    return Said(**_name_query(problem, problem.query_of(answer)), label=answer.label)


def mark_path(node: Node, path: list[Said], end: Node) -> Node:
    """Where the answers leave the tree, as after a change of premises, the rest of them make one step."""
    own = {"answers": node.answers, "chance": node.chance, "taken": True}
    if not path:
        return end.model_copy(update=own)
    heard, later = Counter(path[: len(node.ask)]), path[len(node.ask) :]
    if any(Counter(branch.answers) == heard for branch in node.branches):
        branches = [mark_path(one, later, end) if Counter(one.answers) == heard else one for one in node.branches]
        return node.model_copy(update=own | {"branches": branches})
    step = end.model_copy(update={"answers": path, "chance": 0, "taken": True})
    asked = {"ask": [said.type for said in path], "answerers": None, "price": 0, "stop": None}
    return node.model_copy(update=own | asked | {"branches": [step]})


def _name_query(problem: RuleProblem, query: int) -> dict[str, Any]:
    return {"type": problem.types[problem.type_of(query)], "answerer": problem.answerer_of(query).name}
