"""Calling the API as a client would, and the sessions that most tests start from."""

import csv
import io
import time

WORKED_RULES = [
    {"name": "h1", "prior": 0.45, "labels": {"X": "0", "Y": "0"}},
    {"name": "h2", "prior": 0.45, "labels": {"X": "0", "Y": "1"}},
    {"name": "h3", "prior": 0.10, "labels": {"X": "1", "Y": "1"}},
]
GRID = [{"x": x, "y": y, "colour": "rgb"[(x + y) % 3]} for x in range(12) for y in range(12)]
GOALS = [{"name": "cost", "direction": "min"}]
TWO_GOALS = [*GOALS, {"name": "speed", "direction": "max"}]
ROW_OF_X, ROW_OF_Y = 0, 95


def cost_of(case):
    return {"cost": (case["x"] - 8) ** 2 + (case["y"] - 3) ** 2}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


class Api:
    def __init__(self, http):
        self.http = http

    def send(self, method, path, **arguments):
        return self.http.request(method, f"/api/v1{path}", **arguments)

    def call(self, method, path, **arguments):
        response = self.send(method, path, **arguments)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, **body):
        return self.call("POST", path, json=body)

    def refused(self, status, path, method="POST", **body):
        """The detail of the problem document."""
        response = self.send(method, path, json=body or None)
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        return response.json()["detail"]

    def table(self, path, **params):
        response = self.send("GET", path, params=params)
        assert response.is_success, response.text
        return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))

    def items(self, path):
        return self.get(path, limit=1000)["items"]

    def upload(self, content, name="pool.csv", **form):
        return self.call("POST", "/pools", files={"file": (name, content)}, data=form)

    def imported(self, content):
        """The id of its pool, once that is ready."""
        pool = self.upload(content)
        while pool["status"] == "importing":
            time.sleep(0.05)
            pool = self.get(f"/pools/{pool['id']}")
        assert pool["status"] == "ready", pool
        return pool["id"]

    def cells(self, pool_id):
        return [case["values"] for case in self.items(f"/pools/{pool_id}/cases")]

    def pool(self, rows):
        return self.post("/pools", name="pool", rows=rows)["id"]

    def family(self, rules=WORKED_RULES, labels=("0", "1")):
        return self.post("/families", name="family", kind="table", labels=labels, rules=rules)["id"]

    def budget(self, limit):
        return self.post("/budgets", name="budget", unit="minutes", limit=limit)["id"]

    def money(self, budget_id):
        budget = self.get(f"/budgets/{budget_id}")
        return budget["spent"], budget["reserved"]

    def rule_settings(self, **settings):
        return {
            "name": "worked example",
            "purpose": "rule",
            "pool_id": settings.get("pool_id") or self.pool([{"type": type_} for type_ in "X" * 95 + "Y" * 5]),
            "family_id": settings.get("family_id") or self.family(),
            "type_column": "type",
            "price": {"by_type": {"X": 2, "Y": 3}},
        } | settings

    def search_settings(self, **settings):
        pool_id = settings.get("pool_id") or self.pool(GRID)
        return {"name": "search", "purpose": "search", "pool_id": pool_id, "goals": GOALS, "seed": 1} | settings

    def start_rule(self, **settings):
        return f"/sessions/{self.post('/sessions', **self.rule_settings(**settings))['id']}"

    def fitted_settings(self, rows, labels, *, family=None, **settings):
        family = self.post("/families", **{"name": "fitted", "kind": "learned", "labels": labels} | (family or {}))
        ids = {"pool_id": settings.get("pool_id") or self.pool(rows), "family_id": family["id"]}
        return {"name": "fitted", "purpose": "rule", "seed": 1, "price": {"default": 0}} | ids | settings

    def start_fitted(self, rows, labels, **settings):
        return f"/sessions/{self.post('/sessions', **self.fitted_settings(rows, labels, **settings))['id']}"

    def audit_settings(self, rows, **settings):
        columns = {"prediction_column": "predicted", "confidence_column": "confidence", "labels": ["0", "1", "2"]}
        pool_id = settings.get("pool_id") or self.pool(rows)
        return {"name": "audit", "purpose": "audit", "pool_id": pool_id, "seed": 1} | columns | settings

    def start_audit(self, rows, **settings):
        return f"/sessions/{self.post('/sessions', **self.audit_settings(rows, **settings))['id']}"

    def play_labels(self, session, truth, most=1000):
        """The queries answered, in order."""
        asked = []
        while len(asked) < most and (query := self.next(session)):
            asked.append(query)
            self.answer(query, label=truth[query["row"]])
        return asked

    def start_search(self, **settings):
        return f"/sessions/{self.post('/sessions', **self.search_settings(**settings))['id']}"

    def next(self, session):
        return self.post(f"{session}/next").get("query")

    def answer(self, query, **answer):
        return self.post(f"/queries/{query['id']}/answer", **answer)

    def play_rule(self, session, **truth):
        """The types asked about, in order."""
        asked = ""
        while query := self.next(session):
            asked += query["values"]["type"]
            self.answer(query, label=truth[asked[-1]])
        return asked

    def play_search(self, session, most=1000, measure=cost_of):
        """The queries answered, in order."""
        asked = []
        while len(asked) < most and (query := self.next(session)):
            asked.append(query)
            self.answer(query, values=measure(query["values"]))
        return asked
