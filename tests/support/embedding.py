"""A tiny sentence model in the layout of a real one. It knows that some words mean the same."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MEANINGS = {"animal": ["dog", "cat", "horse", "mule", "otter"], "vehicle": ["bus", "van", "tram", "lorry", "jeep"]}


def write_model(folder, seed=0):
    words = ["[PAD]", "[UNK]", *MEANINGS["animal"], *MEANINGS["vehicle"]]
    table = np.random.default_rng(seed).normal(0, 0.1, (len(words), 6)).astype(np.float32)
    table[0], table[2:7, 0], table[7:, 1] = 9, 1, 1
    inputs = [helper.make_tensor_value_info(n, TensorProto.INT64, ["b", "t"]) for n in ("input_ids", "attention_mask")]
    output = helper.make_tensor_value_info("states", TensorProto.FLOAT, ["b", "t", 6])
    look_up = helper.make_node("Gather", ["table", "input_ids"], ["states"])
    graph = helper.make_graph([look_up], "tiny", inputs, [output], [numpy_helper.from_array(table, "table")])
    (folder / "onnx").mkdir(parents=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "onnx/model.onnx"
    )
    vocabulary = {"type": "WordLevel", "vocab": {word: place for place, word in enumerate(words)}, "unk_token": "[UNK]"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)


def sightings(size=200, seed=0):
    """Rows that use only the first four words of each meaning, and the meanings."""
    rng = np.random.default_rng(seed)
    meanings = rng.choice(list(MEANINGS), size).tolist()
    return [{"text": f"we saw the {rng.choice(MEANINGS[m][:4])} at {n}"} for n, m in enumerate(meanings)], meanings
