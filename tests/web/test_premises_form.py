from html.parser import HTMLParser

import pytest

EVERYTHING = {
    "price": {"default": 0.000125, "by_type": {"Y": 1234.5}, "preparation": 1, "waiting_per_hour": 1e-7},
    "error_loss": {"0": {"1": 2, "0": 0.5}, "1": {"0": 3}},
    "error_loss_by_type": {"X": 1.125, "Y": {"0": {"1": 1}, "1": {"0": 9}}},
    "receiving": {"counts": {"X": 7}, "total": 70},
    "predictions": ["1"],
    "referral_loss": 0,
    "deadline": "2031-05-06T07:08:09.123+02:00",
    "delay_seconds": 100,
    "confusion": {"0": {"0": 0.9, "1": 0.1}},
    "cannot_tell": {"X": 0.1},
    "shared_error": 0,
    "answerers": {"a <b>": {"people": ["manager"], "answer_error": 0, "delay_seconds": 0, "available": False}, "c": {}},
    "examples": {"X": 'A "quoted" case', "Y": "Two\nlines"},
    "consumes": ["X"],
    "max_requests": 0,
    "surprise_level": 0,
    "required_loss": 0,
    "strategy": "coverage",
}


class Fields(HTMLParser):
    """What a browser would send from a page's form, untouched."""

    def __init__(self, page):
        super().__init__()
        self.sent, self.select = {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.sent.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and ("selected" in given or self.select not in self.sent):
            self.sent[self.select] = [given["value"]]


def save(api, session, **typed):
    sent = Fields(api.http.get(f"{session}/premises").text).sent
    return api.http.post(f"{session}/premises", data=sent | {"save": "yes"} | typed)


@pytest.mark.parametrize("settings", [{}, EVERYTHING, {"stream": {"arrivals": 0, "proportions": {"X": 1}}}])
def test_saving_the_form_untouched_changes_nothing(manager, settings):
    session = manager.start_rule(**settings)
    assert save(manager, session).status_code == 303
    assert len(manager.items(f"{session}/premises")) == 1


def test_an_emptied_field_goes_back_to_its_default_and_further_premises_are_merged(manager):
    session = manager.start_rule(**EVERYTHING)
    emptied = {"deadline": "", "type_price": ["", ""], "type_cases": ["", ""], "max_requests": ""}
    assert save(manager, session, **emptied, further='{"consumes": null, "existing_rule": "h3"}').status_code == 303
    settings = manager.items(f"{session}/premises")[-1]["settings"]
    assert [settings[name] for name in ("deadline", "max_requests", "consumes", "existing_rule")] == [
        None,
        None,
        [],
        "h3",
    ]
    assert (settings["price"]["by_type"], settings["receiving"]["counts"]) == ({}, None)


def test_a_stale_form_or_broken_json_is_refused(manager):
    session = manager.start_rule()
    assert "changed since this page was opened" in save(manager, session, version="0").text
    assert "one JSON object" in save(manager, session, further="{consumes: X}").text
