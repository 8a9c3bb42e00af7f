from typing import Annotated

from fastapi import Query, Response

from app.api.routing import SENDS_TABLE, Caller, CallKey, Served, Written, token_router
from app.downloads import table_download
from app.services import answer_log, answers, corrections, exports, unpaid_answers
from app.services.access import Actor
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Page
from app.services.purposes.base import Given, Observation

router = token_router("answers", Actor.require_nothing)


@router.post("/queries/{query_id}/answer")
def answer_query(backend: Served, actor: Caller, query_id: Id, given: Given) -> answer_log.Recorded:
    """A `label`, the `values` of goals, or a `failure`. Sent twice it counts once; another answer gets 409."""
    return answers.answer_query(backend, actor, query_id, given)


@router.post("/answers/{answer_id}/correction", status_code=201)
def correct_answer(backend: Served, actor: Caller, answer_id: Id, given: Given) -> answer_log.Recorded:
    """Supersedes an answer, which stays on record. It is free, and counts once if it is sent twice."""
    return corrections.correct(backend, actor, answer_id, given)


@router.post("/answers/{answer_id}/pay")
def pay_answer(backend: Served, actor: Caller, answer_id: Id) -> answer_log.Recorded:
    """Charges for an unpaid answer, which the session then uses. 409 if it would exceed a limit."""
    return unpaid_answers.resolve_unpaid_answer(backend, actor, answer_id, "paid")


@router.post("/answers/{answer_id}/dismiss")
def dismiss_answer(backend: Served, actor: Caller, answer_id: Id) -> answer_log.Recorded:
    """Marks an unpaid answer as dealt with. It stays on record, unpaid and unused."""
    return unpaid_answers.resolve_unpaid_answer(backend, actor, answer_id, "dismissed")


@router.post("/sessions/{session_id}/observations", status_code=201)
def record_observation(
    backend: Served, actor: Caller, session_id: Id, given: Observation, key: CallKey = None
) -> answer_log.Recorded:
    """Something known of a row that nobody asked for. It is free, and accepted after a stop too."""
    return once(backend, actor, key, corrections.observe, answer_log.get_answer, session_id, given)


@router.get("/sessions/{session_id}/answers")
def list_answers(
    backend: Served, actor: Caller, session_id: Id, which: Annotated[answer_log.AnswerFilter, Query()]
) -> Page[answer_log.Recorded]:
    """Superseded ones too. A specialist gets only their own."""
    return answer_log.list_answers(backend, actor, session_id, which)


@router.get("/sessions/{session_id}/answers/export", **SENDS_TABLE)
def export_answers(backend: Served, actor: Caller, session_id: Id, output: Written) -> Response:
    """A row for each, with its person, times, price and case. `counts` is false where it is superseded or unpaid."""
    return table_download(f"answers-{session_id}", exports.tabulate_answers(backend, actor, session_id), output)
