"""A starter's verifier.py for batching.py. It embeds the start of each answer with a real ONNX model.

Its verdicts mean nothing. They depend on the model's output, so that both ways of running it can be compared.
"""

import os
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Padding, Tokenizer, Truncation

WEIGHTS = Path(__file__).parent / "weights"

tokenizer = Tokenizer.from_file(str(WEIGHTS / "tokenizer.json")).compile()
truncation = Truncation(int(os.environ["TOKENS"]))
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = onnxruntime.InferenceSession(WEIGHTS / "model.onnx", options)


def embed(texts: list[str]) -> np.ndarray:
    encoded = tokenizer.encode_batch(texts, padding=Padding(), truncation=truncation)
    ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
    [states] = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    sums = (states * mask[..., None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


[CLAIM] = embed(["The Prophet said"])


def judge(requests: list[dict[str, str]]) -> list[dict[str, object]]:
    scores = embed([request["answer"] for request in requests]) @ CLAIM
    return [{"verdict": "fail" if score > 0.3 else "pass", "score": score} for score in scores]


def verify(answer: str, context: str) -> dict[str, object]:
    return judge([{"answer": answer}])[0]


if os.environ["BATCH"]:
    verify_batch = judge
