"""Sentence embeddings from an ONNX model, which is an optional extra."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from app.engine.arrays import Floats
from app.errors import Conflict

MOST_TOKENS, MOST_LETTERS, TEXTS_AT_ONCE = 256, 3000, 16
MODEL_FILE, TOKENIZER_FILE = "onnx/model.onnx", "tokenizer.json"


class Embedder:
    def __init__(self, model: str) -> None:
        """The hub is contacted only if `model` is not a folder."""
        os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Padding, Tokenizer, Truncation

        def find(name: str) -> Path:
            return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))

        weights, options = find(MODEL_FILE).read_bytes(), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # specialists' queries need the other cores
        self.digest = hashlib.sha256(weights).hexdigest()[:16]
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(find(TOKENIZER_FILE)).compile()
        self._padding, self._truncation = Padding(), Truncation(MOST_TOKENS)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """The mean over each text's tokens, at unit length. Texts of like length go together, to pad less."""
        order = np.argsort([len(text) for text in texts], kind="stable")
        batches = np.array_split(order, -(-len(texts) // TEXTS_AT_ONCE))
        vectors = np.vstack([self._embed([texts[place][:MOST_LETTERS] for place in batch]) for batch in batches])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return np.asarray(vectors[np.argsort(order)], dtype=np.float16)

    def _embed(self, texts: list[str]) -> Floats:
        encodings = self._tokenizer.encode_batch(texts, padding=self._padding, truncation=self._truncation)
        ids = np.array([one.ids for one in encodings], dtype=np.int64)
        mask = np.array([one.attention_mask for one in encodings], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()})[0]
        return np.asarray((states * mask[:, :, None]).sum(axis=1))


def load_embedder(model: str | None, digest: str | None = None) -> Embedder:
    """`digest` is of the model that earlier embeddings came from."""
    if not model:
        raise Conflict(
            "Sentence embeddings need a model. Set ASKWISE_EMBEDDING_MODEL to its folder or its name on the hub."
        )
    try:
        embedder = _load(model)
    except ImportError as error:
        raise Conflict("Sentence embeddings need an extra. Install `askwise[embeddings]`.") from error
    except Exception as error:  # three libraries, with no common error
        raise Conflict(f"The model in ASKWISE_EMBEDDING_MODEL could not be loaded: {error}") from error
    if digest not in (None, embedder.digest):
        raise Conflict("ASKWISE_EMBEDDING_MODEL is not the model that the earlier embeddings came from.")
    return embedder


_load = cache(Embedder)
