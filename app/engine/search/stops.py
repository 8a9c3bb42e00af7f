"""Why a search stops, in sentences that carry the figures."""

from app.engine.arrays import Flags
from app.engine.seam import Reason, Situation, Stop
from app.engine.search.goals import Measured
from app.engine.search.problem import SearchProblem
from app.engine.search.study import Enough
from app.money import from_millionths
from app.wording import amount, counted, figure, listed


def adequate(situation: Situation[SearchProblem], measured: Measured) -> Stop:
    targets = "Every target" if sum(goal.target is not None for goal in measured.goals) > 1 else "The target"
    return Stop(Reason.ADEQUATE, f"{targets} is reached, after {_bought(situation)}. {_found(situation, measured)}")


def not_worth_cost(situation: Situation[SearchProblem], measured: Measured, enough: Enough) -> Stop:
    why = f"After {_bought(situation)}, {enough.why} {_found(situation, measured)}"
    return Stop(Reason.NOT_WORTH_COST, why, enough.figures)


def exhausted(situation: Situation[SearchProblem], measured: Measured, askable: Flags, *, checks_done: bool) -> Stop:
    problem, left = situation.problem, situation.left
    bought, found = _bought(situation), _found(situation, measured)
    unmeasured = problem.features.size - len(measured.rows)
    if not askable.any():
        cause = "No row is left that can be measured" if unmeasured else "Every row of the pool has been measured"
        return Stop(Reason.POOL_EXHAUSTED, f"{cause}. {found}")
    wanted = askable & problem.may_check
    cheapest = from_millionths(int(problem.prices[wanted if wanted.any() else askable].min()))
    if left.count_affordable(cheapest, 1):
        cause = "The checks are done" if checks_done else "No row is left to check"
        return Stop(Reason.POOL_EXHAUSTED, f"{cause} and nothing more can be studied, after {bought}. {found}")
    cause, resource = f"The allowed requests are used up, after {bought}", "requests"
    if left.requests != 0 and left.money is not None:
        resource = "money"
        cause = (
            f"The budget has {amount(left.money, left.unit)} left after {bought}, and another costs "
            f"{'' if problem.row_prices is None else 'at least '}{amount(cheapest, left.unit)}"
        )
    why = f"{cause}. {found} That leaves {counted(unmeasured, 'row')} unmeasured."
    return Stop(Reason.RESOURCES_EXHAUSTED, why, {"resource": resource})


def _bought(situation: Situation[SearchProblem]) -> str:
    return counted(sum(answer.bought for answer in situation.answers), "measurement")


def _found(situation: Situation[SearchProblem], measured: Measured) -> str:
    problem = situation.problem
    kind = "measured" if problem.held_out is None else "checked"
    if (best := problem.find_best(measured)) is not None:
        values = listed([f"{name} {figure(value)}" for name, value in measured.named_values(best).items()])
        found = f"The best {kind} is row {measured.rows[best]}, with {values}."
    elif problem.may_check[measured.rows].any():
        found = f"No {kind} row is within the limits."
    else:
        found = "No row qualifies as the best."
    owing = sum(a.bought and not a.failure and len(a.values) < len(problem.goals) for a in situation.answers)
    return f"{found} Values are still to come for {counted(owing, 'measurement')}." if owing else found
