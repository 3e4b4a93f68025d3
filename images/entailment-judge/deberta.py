"""DeBERTa-v3's forward pass for sentence pairs, in NumPy. PyTorch would make the image several times larger.

The architecture is that of He, Gao and Chen, "DeBERTaV3" (ICLR 2023).
"""

import json
import math
from pathlib import Path

import numpy as np
from inference import Inference
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer  # type: ignore[import-not-found, unused-ignore]

Array = NDArray[np.float32]
_WORDS = "deberta.embeddings.word_embeddings.weight"


class Deberta:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(self._config["max_position_embeddings"])
        weights = load_file(folder / "model.safetensors")
        # Two thirds of the weights, of which a pair needs a few rows, so they stay at half precision.
        self._words = weights.pop(_WORDS)
        self._weights = {name: weights.pop(name).astype(np.float32) for name in list(weights)}
        self._layers = [f"deberta.encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])]
        distances = self._norm(
            "deberta.encoder.LayerNorm", self._weights["deberta.encoder.rel_embeddings.weight"]
        )
        self._distances = {
            layer: [self._heads(layer, part, distances) for part in ("query", "key")]
            for layer in self._layers
        }

    def infer(self, premise: str, hypothesis: str) -> Inference:
        tokens = self._tokenizer.encode(premise, hypothesis).ids
        hidden = self._norm("deberta.embeddings.LayerNorm", self._words[tokens].astype(np.float32))
        buckets = self._buckets(len(tokens))
        for layer in self._layers:
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(layer, hidden, buckets))
            hidden = self._norm(f"{layer}.attention.output.LayerNorm", hidden + attended)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", hidden))
            outer = self._linear(f"{layer}.output.dense", inner)
            hidden = self._norm(f"{layer}.output.LayerNorm", hidden + outer)
        shares = _softmax(self._linear("classifier", _gelu(self._linear("pooler.dense", hidden[0]))))
        return Inference(**{label: float(shares[at]) for label, at in self._config["label2id"].items()})

    def _buckets(self, length: int) -> NDArray[np.int64]:
        """For each two tokens, the row that embeds their distance. Far distances share rows, on a log scale."""
        span, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        near = span // 2
        distance = np.subtract.outer(np.arange(length), np.arange(length))
        scaled = np.log(np.maximum(abs(distance), near) / near) / math.log((longest - 1) / near)
        far = (np.ceil(scaled * (near - 1)) + near) * np.sign(distance)
        buckets = np.clip(np.where(abs(distance) <= near, distance, far) + span, 0, 2 * span - 1)
        return np.asarray(buckets, np.int64)

    def _attend(self, layer: str, hidden: Array, buckets: NDArray[np.int64]) -> Array:
        query, key, value = (self._heads(layer, part, hidden) for part in ("query", "key", "value"))
        first, last = buckets.min(), buckets.max()
        distance_query, distance_key = (rows[:, first : last + 1] for rows in self._distances[layer])
        rows, tokens = buckets - first, np.arange(len(hidden))
        scores = (
            query @ key.mT
            + (query @ distance_key.mT)[:, tokens[:, None], rows]
            + (key @ distance_query.mT)[:, tokens[None, :], rows]
        )
        mixed = _softmax(scores / math.sqrt(3 * query.shape[-1])) @ value
        return mixed.swapaxes(0, 1).reshape(hidden.shape)

    def _heads(self, layer: str, part: str, rows: Array) -> Array:
        projected = self._linear(f"{layer}.attention.self.{part}_proj", rows)
        return projected.reshape(len(rows), self._config["num_attention_heads"], -1).swapaxes(0, 1)

    def _linear(self, name: str, rows: Array) -> Array:
        return rows @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, rows: Array) -> Array:
        spread = np.sqrt(rows.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (rows - rows.mean(-1, keepdims=True)) / spread
        return np.asarray(standard * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"])


def _gelu(x: Array) -> Array:
    """The tanh form, since NumPy has no erf."""
    return np.asarray(0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))))


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))
