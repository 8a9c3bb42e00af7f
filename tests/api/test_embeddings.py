import numpy as np
import pytest
from pytest import approx

from app.portable.embedder import load_embedder
from app.services import embeddings
from app.services.embeddings import embed_some
from tests.support.embedding import MEANINGS, sightings, write_model

ROWS, TRUTH = sightings()
EMBEDDED = {"embeddings": ["text"]}


@pytest.fixture
def model(tmp_path, backend):
    backend.embedding_model = write_model(tmp_path / "model")
    return backend.embedding_model


def progress(manager):
    return [(job["status"], job["done"]) for job in manager.items("/pools/1/embeddings")]


def test_they_are_computed_once_with_progress_and_teach_words_that_the_pool_lacks(manager, backend, model, tmp_path):
    settings = manager.fitted_settings(ROWS, list(MEANINGS), family=EMBEDDED, max_requests=10)
    assert "have not been asked for" in manager.refused(409, "/sessions", **settings)
    manager.post("/pools/1/embeddings", column="text")
    assert (progress(manager), embed_some(backend), progress(manager)) == ([("running", 0)], True, [("running", 128)])
    assert "128 of 200 are done" in manager.refused(409, "/sessions", **settings)
    embed_some(backend)
    assert (manager.post("/pools/1/embeddings", column="text")["status"], embed_some(backend)) == ("ready", False)

    session = f"/sessions/{manager.post('/sessions', **settings)['id']}"
    manager.play_labels(session, TRUTH)
    unseen = [{"text": "we saw the otter at 5"}, {"text": "we saw the jeep at 5"}]
    assert manager.post(f"{session}/predict", rows=unseen)["labels"] == ["animal", "vehicle"]
    backend.embedding_model = write_model(tmp_path / "other", seed=1)
    assert "not the model that the earlier" in manager.refused(409, f"{session}/predict", rows=unseen)


def test_another_process_takes_over_a_step_that_was_left_half_done(
    manager, backend, open_backend, model, clock, monkeypatch
):
    manager.post(f"/pools/{manager.pool(ROWS)}/embeddings", column="text")
    other = open_backend()
    other.embedding_model = model

    def stalling(*arguments):
        monkeypatch.undo()
        assert not embed_some(other)
        clock.advance(minutes=3)
        assert embed_some(other)
        return load_embedder(*arguments)

    monkeypatch.setattr(embeddings, "load_embedder", stalling)
    embed_some(backend)
    assert progress(manager) == [("running", 128)]


def test_a_missing_model_is_named_and_the_job_resumes_once_it_is_there(manager, backend, tmp_path):
    path = f"/pools/{manager.pool(ROWS)}/embeddings"
    assert "ASKWISE_EMBEDDING_MODEL" in manager.refused(409, path, column="text")
    backend.embedding_model = str(tmp_path)
    manager.post(path, column="text")
    assert (embed_some(backend), embed_some(backend)) == (True, False)
    assert "could not be loaded" in manager.items(path)[0]["error"]
    write_model(tmp_path)
    manager.post(path, column="text")
    embed_some(backend)
    assert progress(manager) == [("running", 128)]


def test_padding_and_order_leave_a_texts_vector_alone(tmp_path):
    embedder, texts = load_embedder(write_model(tmp_path)), ["the big old bus", "dog", "", "cat " * 900]
    assert embedder(texts) == approx(np.vstack([embedder([text]) for text in texts]), abs=1e-3)
