"""An audit's settings as they are typed. Shares are typed in percent."""

from typing import Any

from app.errors import Invalid
from app.services import families
from app.services.fields import Id, parse
from app.services.purposes.audit_settings import LEAST_HALF_WIDTH
from app.web.forms import Form, filled
from app.web.routing import Visit
from app.web.rule_form import read_error_loss

# The lower limits catch 0.9 typed for 90%, which any rule would meet.
PERCENTS = {
    "half_width": ("The margin", 100 * LEAST_HALF_WIDTH, 49.9),
    "required_accuracy": ("The required accuracy", 1, 99.999),
    "expected_accuracy": ("The expected accuracy", 1, 99.999),
    "level": ("The confidence level", 50, 99.99),
}


def read_audit_settings(visit: Visit, form: Form) -> dict[str, Any]:
    if form.text("rule_id") and form.text("prediction_column"):
        raise Invalid("Choose a column of predictions or a frozen rule, not both.", fields=["rule_id"])
    if form.text("rule_id"):
        audited = {"rule_id": form.text("rule_id")}
    elif not form.text("prediction_column"):
        raise Invalid("Choose the column of predictions.", fields=["prediction_column"])
    elif len(labels := read_labels(visit, form)) < 2:
        raise Invalid("The column predicts only one label. Type the others that may be true.", fields=["labels"])
    else:
        audited = filled(
            labels=labels, **{name: form.text(name) for name in ("prediction_column", "confidence_column")}
        )
    return audited | filled(
        **{name: _read_share(form, name) for name in PERCENTS},
        error_loss=read_error_loss(form, otherwise=1),
        sample_size=form.number("sample_size", "The size of the sample"),
        together=bool(form.text("together")),
    )


def read_labels(visit: Visit, form: Form) -> list[str]:
    """Those typed, those that the column predicts, and in a rehearsal those that are true."""
    columns = list(filter(None, map(form.text, ("prediction_column", "truth_column"))))
    pool_id, most = parse(Id, form.text("pool_id")), families.MOST_LABELS
    return families.complete_labels(visit.backend, visit.actor, form.lines("labels"), pool_id, columns, most)


def _read_share(form: Form, name: str) -> float | None:
    what, least, most = PERCENTS[name]
    if (typed := form.number(name, what)) is None:
        return None
    if not least <= typed <= most:
        raise Invalid(f"{what} is in percent, from {least:g} to {most:g}, and not {typed:g}.", fields=[name])
    return round(typed / 100, 12)
