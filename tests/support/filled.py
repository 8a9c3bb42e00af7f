"""Small databases with something in every table, as each released schema stored them.

`python -m tests.support.filled` writes that of the current schema. One that exists is never written again.
"""

import lzma
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path
from unittest.mock import Mock, patch

from app.services import importing
from app.services.backend import Backend
from app.services.embeddings import embed_some
from app.services.reminders import remind
from app.store.copying import back_up
from app.store.migrate import list_revisions
from tests.support.api import GOALS, as_csv
from tests.support.embedding import write_model
from tests.support.pages import png
from tests.support.programs import shared_app, signed_in_client
from tests.support.rehearsals import work

FOLDER = Path(__file__).parents[1] / "store"
FILES = sorted(FOLDER.glob("schema-*.db.xz"))
PEOPLE = {"specialist": "specialist", "colleague": "specialist", "client": "client", "other client": "client"}
PEOPLE |= {"manager": "manager", "admin": "admin"}
TABLE, LEARNED, SEARCH, STREAM, AUDIT, PAUSED = range(1, 7)
PASSWORD = "a long enough phrase"
HIDDEN, BUDGET, NOTE = "hidden-cell", "budget-name", "managers-note"  # which no specialist may see
ROWS = [
    {"type": "XY"[n % 4 == 3], "size": n / 7, "text": f"the {('dog', 'bus')[n % 2]} é", "guess": n % 2}
    | {"picture": "one.png", "secret": HIDDEN}
    for n in range(40)
]


def unpack(path, file=None):
    path.write_bytes(lzma.decompress((file or FILES[-1]).read_bytes()))
    return f"sqlite:///{path}"


def reply_to(query):
    return {"label": "1"} if "labels" in query else {"values": {"cost": query["values"]["size"]}}


def read_rows(path):
    with closing(sqlite3.connect(path)) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: connection.execute(f"SELECT * FROM {name} ORDER BY 1").fetchall() for name in names}


def _fill(backend, people):
    specialist, client, manager, admin = (people[name] for name in ("specialist", "client", "manager", "admin"))
    admin.post("/webhooks", url="http://127.0.0.1/unused")
    admin.http.post("/people/1", data={"email": "specialist@example.org"})
    specialist.http.post("/account/password", data={"password": PASSWORD})
    specialist.http.post("/sign-in", data={"name": "specialist", "password": "wrong"})
    client.call("POST", "/pools", json={"name": "cases", "rows": ROWS}, headers={"Idempotency-Key": "first"})
    client.call("POST", "/pools/1/media", files={"files": ("one.png", png(4, 4))})
    manager.post("/pools/1/embeddings", column="text")
    embed_some(backend)
    budget = manager.post("/budgets", name=BUDGET, unit="minutes", limit=200.5)["id"]
    shared = {"pool_id": 1, "budget_id": budget, "seed": 1, "specialists": ["specialist"], "hidden_columns": ["secret"]}
    noisy = {"answer_error": 0.2, "repeat_answers": "independent", "error_loss": 50, "max_requests": 3}
    manager.start_rule(**shared, **noisy, answerers={"expert": {"people": ["specialist"]}})
    manager.start_fitted(None, ["0", "1"], **shared, max_requests=20)
    manager.start_search(**shared, goals=GOALS, max_requests=10)
    manager.start_rule(**shared, family_id=1, error_loss=50, stream={"arrivals": 100})
    manager.post("/sessions", name="audit", purpose="audit", labels=["0", "1"], prediction_column="guess", **shared)
    manager.post(f"/sessions/{SEARCH}/clone")
    client.post(f"/sessions/{STREAM}/arrivals", values={"type": "Y"}, key="first")
    for session in TABLE, LEARNED, LEARNED, SEARCH, SEARCH, AUDIT:
        specialist.answer(query := specialist.next(f"/sessions/{session}"), **reply_to(query), working_seconds=0)
    specialist.post("/answers/2/correction", label="0", note="A second look.")
    manager.post(f"/sessions/{TABLE}/observations", row=0, label="0", note=NOTE)
    for session in TABLE, LEARNED:
        manager.post(f"/sessions/{session}/rules", name="first")
    manager.call("PATCH", f"/sessions/{TABLE}", json={"error_loss": 80})
    specialist.next(f"/sessions/{TABLE}")
    manager.post("/rehearsals", session=manager.rule_settings(pool_id=1, family_id=1), runs=2, strategies=["random"])
    work(backend, most=1)
    with patch.object(importing, "LARGE_BYTES", 0):
        manager.upload(as_csv(ROWS[:3]))
    manager.send("DELETE", f"/pools/{manager.pool(ROWS[:1])}")
    later = backend.now() + timedelta(minutes=2)
    backend.now = lambda: later
    remind(Mock(sender="askwise@example.org", public_url="https://example.org"), backend)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), datetime(2030, 1, 1, tzinfo=UTC)
        more = {"embedding_model": write_model(folder / "model"), "webhook_networks": [ip_network("127.0.0.1")]}
        with closing(Backend(f"sqlite:///{folder}/filled.db", lambda: start, **more)) as backend:
            application = shared_app(backend)
            _fill(backend, {name: signed_in_client(application, backend, name, role) for name, role in PEOPLE.items()})
            back_up(backend.database, folder / "backup.db")
        with (FOLDER / f"schema-{list_revisions()[-1]}.db.xz").open("xb") as file:
            file.write(lzma.compress((folder / "backup.db").read_bytes()))


if __name__ == "__main__":
    main()
