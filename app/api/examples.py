"""An example body for each call, by its name. On an empty server they work in this order, and a test runs them so."""

from typing import Any

_RULES = [
    {"name": "all fine", "prior": 0.45, "labels": {"X": "fine", "Y": "fine"}},
    {"name": "Y is faulty", "prior": 0.45, "labels": {"X": "fine", "Y": "faulty"}},
    {"name": "all faulty", "prior": 0.1, "labels": {"X": "faulty", "Y": "faulty"}},
]
_PARTS = [
    {"type": type_, "width": width, "remark": "seal is loose", "guess": "fine"}
    for type_, width in zip("XXXY", (2.5, 3, 4, 1), strict=True)
]
_LABELS = ["fine", "faulty"]
_RULE = {"name": "Inspection", "purpose": "rule", "pool_id": 1, "family_id": 1, "type_column": "type", "error_loss": 50}
_SEARCH = {"name": "Tuning", "purpose": "search", "pool_id": 1, "goals": [{"name": "cost", "direction": "min"}]}
_AUDIT = {"name": "Accuracy", "purpose": "audit", "pool_id": 1, "labels": _LABELS, "prediction_column": "guess"}
_FURTHER = {"rows": [{"type": "X"}, {"type": "Y"}]}

EXAMPLES: dict[str, dict[str, Any]] = {
    "create_pool": {"Rows": {"name": "Parts", "rows": _PARTS, "columns": {"remark": {"role": "ignored"}}}},
    "embed_column": {"A column of text": {"column": "remark"}},
    "create_family": {
        "A table of rules": {"name": "Faults", "kind": "table", "labels": _LABELS, "rules": _RULES},
        "Learned from features": {"name": "Learned", "kind": "learned", "labels": _LABELS},
    },
    "create_budget": {"Minutes": {"name": "January", "unit": "minutes", "limit": 600}},
    "set_limit": {"A top-up": {"limit": 900}},
    "estimate_session": {"A rule": _RULE},
    "estimate_audit": {"To five points": _AUDIT | {"half_width": 0.05}},
    "create_session": {
        "1. A rule from a table": _RULE | {"budget_id": 1, "price": {"by_type": {"X": 2, "Y": 3}}},
        "2. A learned rule": {"name": "Sorting", "purpose": "rule", "pool_id": 1, "family_id": 2, "error_loss": 50},
        "3. A search": _SEARCH | {"max_requests": 3, "check": 1},
        "4. A stream": _RULE | {"stream": {"arrivals": 100}},
        "5. An audit": _AUDIT,
    },
    "next_query": {"The usual call": {}, "A second query": {"busy_with": [1]}},
    "answer_query": {"A label": {"label": "fine", "working_seconds": 40}},
    "correct_answer": {"Another label": {"label": "faulty", "note": "I had missed a crack."}},
    "record_observation": {"A known label": {"row": 3, "label": "faulty"}},
    "revise_session": {"A higher loss": {"error_loss": 80}},
    "try_changes": {"Dearer answers": {"changes": {"price": {"default": 10}}}},
    "add_label": {"A third label": {"label": "scrap"}},
    "fill_worksheet": {"Two rows": {"count": 2}},
    "send_arrival": {"A case": {"values": {"type": "Y"}, "key": "part-5071"}},
    "predict": {"Two cases": _FURTHER},
    "freeze_rule": {"A version": {"name": "January"}},
    "predict_frozen": {"Two cases": _FURTHER},
    "create_rehearsal": {"Rules drawn from the table": {"session": _RULE, "runs": 5}},
    "go_live": {"With a budget": {"strategy": "conditional", "budget_id": 1}},
    "create_webhook": {"Stops only": {"url": "https://hooks.example.org/askwise", "events": ["session.stopped"]}},
}
