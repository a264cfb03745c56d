"""Writes the folder of a small GPT-2 with random weights."""
import collections
import functools
import json

import numpy as np
import safetensors.numpy

from reference import corpus

PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
SPELLING = [chr(byte if byte in PRINTABLE else 0x100 + OTHERS.index(byte)) for byte in range(256)]

# No size is a multiple of a SIMD width or a tile, and a prompt can be longer than one part.
CONFIG = {"model_type": "gpt2", "n_layer": 3, "n_head": 3, "n_embd": 60, "n_positions": 300,
          "vocab_size": 701, "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5}


@functools.cache
def merges():
    """They are learnt across words, so a word that is cut wrongly gives other tokens."""
    parts = [SPELLING[byte] for byte in corpus(1, 1500, 0).replace("<|endoftext|>", "").encode()]
    learnt = {}
    while len(learnt) < 440:
        joined = {}
        for pair, _ in collections.Counter(zip(parts, parts[1:])).most_common(110):
            if pair[0] + pair[1] not in learnt:
                joined[pair] = pair[0] + pair[1]
                learnt[joined[pair]] = pair
        longer = []
        for part in parts:
            longer.append(joined[longer.pop(), part] if longer and (longer[-1], part) in joined else part)
        parts = longer
    return list(learnt.values())[:440]


def random_weights(config):
    chance = np.random.default_rng(5)
    width = config["n_embd"]
    inner = config.get("n_inner", 4 * width)
    weights = {"wte.weight": chance.normal(0, 0.3, (config["vocab_size"], width)),
               "wpe.weight": chance.normal(0, 0.3, (config["n_positions"], width))}
    if not config.get("tie_word_embeddings", True):
        weights["lm_head.weight"] = chance.normal(0, 0.3, (config["vocab_size"], width))

    def add(name, *shape):
        mean, spread = (1, 0.2) if len(shape) == 1 else (0, 1.5 / shape[0] ** 0.5)
        weights[name + ".weight"] = chance.normal(mean, spread, shape)
        weights[name + ".bias"] = chance.normal(0, 0.1, shape[-1])

    add("ln_f", width)
    for layer in range(config["n_layer"]):
        add(f"h.{layer}.ln_1", width)
        add(f"h.{layer}.attn.c_attn", width, 3 * width)
        add(f"h.{layer}.attn.c_proj", width, width)
        add(f"h.{layer}.ln_2", width)
        add(f"h.{layer}.mlp.c_fc", width, inner)
        add(f"h.{layer}.mlp.c_proj", inner, width)
    return weights


def write(folder, dtype=np.float32, prefix="", **changes):
    folder.mkdir()
    config = CONFIG | changes
    spellings = SPELLING + [left + right for left, right in merges()] + ["<|endoftext|>"]
    lines = ["#version: 0.2", *map(" ".join, merges())]
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    (folder / "vocab.json").write_text(json.dumps({word: id for id, word in enumerate(spellings)}))
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", "utf-8")
    safetensors.numpy.save_file(
        {("" if name == "lm_head.weight" else prefix) + name: value.astype(dtype)
         for name, value in random_weights(config).items()}, folder / "model.safetensors")
    return folder
