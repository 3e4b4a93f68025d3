"""SmolLM2's safetensors as a GGUF file, without the PyTorch that llama.cpp's own converter needs."""

import json
from pathlib import Path

import gguf
import numpy as np
import safetensors

_PRE_TOKENIZERS = ["Digits", "ByteLevel"]


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    splitter = json.loads((folder / "tokenizer.json").read_bytes())["pre_tokenizer"] or {}
    steps = [step["type"] for step in splitter.get("pretokenizers", [])]
    if config.get("model_type") != "llama" or config.get("rope_scaling") or steps != _PRE_TOKENIZERS:
        raise ValueError("Only SmolLM2 models are converted here. Name a GGUF file of this one instead.")
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokens, _, kinds = zip(*gguf.vocab.BpeVocab(folder).all_tokens(), strict=True)
    added = {token["id"] for token in json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if i in added else kind for i, kind in enumerate(kinds)])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for shard in sorted(folder.glob("*.safetensors")):
        for name, stored in sorted(safetensors.deserialize(shard.read_bytes())):  # type: ignore[no-untyped-call]
            if stored["dtype"] != "BF16":
                raise ValueError(f"{name} is {stored['dtype']}, not BF16. Name a GGUF file instead.")
            # A bfloat16 is the top half of a float32.
            bits = np.frombuffer(stored["data"], "<u2").astype("<u4") << 16
            tensor = bits.view("<f4").reshape(stored["shape"])
            if rotated := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring rows of a head, and these weights pair its two halves.
                tensor = tensor.reshape(rotated, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            kept = tensor if tensor.ndim == 1 else tensor.astype("<f2")
            writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", kept)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
