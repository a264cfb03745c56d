"""A model's configuration and weights, for the peers."""
import json

import safetensors.numpy


def read(folder):
    stored = safetensors.numpy.load_file(folder / "model.safetensors")
    # attn.bias is only the causal mask.
    weights = {name.removeprefix("transformer."): value for name, value in stored.items()
               if not name.endswith(".attn.bias")}
    return json.loads((folder / "config.json").read_text()), weights
