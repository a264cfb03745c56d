"""GPT-2 in NumPy, with no cache, and what the tests of gpt2 share."""
import json
import math
import pathlib
import random
import subprocess

import numpy as np
import safetensors.numpy
import tokenizers

ACTIVATIONS = {
    "gelu_new": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "relu": lambda x: np.maximum(x, 0),
}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def logits_of(folder, ids):
    """A row for each of the ids, with the logits of the token after it."""
    config = json.loads((folder / "config.json").read_text())
    weights = {name.removeprefix("transformer."): value.astype(np.float32, copy=False)
               for name, value in safetensors.numpy.load_file(folder / "model.safetensors").items()}

    def norm(x, name):
        spread = np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_epsilon"])
        centred = x - x.mean(-1, keepdims=True)
        return centred / spread * weights[name + ".weight"] + weights[name + ".bias"]

    def linear(x, name):
        return x @ weights[name + ".weight"] + weights[name + ".bias"]

    count = len(ids)
    x = weights["wte.weight"][ids] + weights["wpe.weight"][:count]
    for layer in range(config["n_layer"]):
        name = f"h.{layer}."
        mixed = linear(norm(x, name + "ln_1"), name + "attn.c_attn")
        query, key, value = mixed.reshape(count, 3, config["n_head"], -1).transpose(1, 2, 0, 3)
        scores = query @ key.transpose(0, 2, 1)
        if config.get("scale_attn_weights", True):
            scores /= math.sqrt(query.shape[-1])
        if config.get("scale_attn_by_inverse_layer_idx", False):
            scores /= layer + 1
        blended = softmax(np.where(np.tri(count, dtype=bool), scores, -np.inf)) @ value
        x = x + linear(blended.transpose(1, 0, 2).reshape(count, -1), name + "attn.c_proj")
        expanded = linear(norm(x, name + "ln_2"), name + "mlp.c_fc")
        x = x + linear(ACTIVATIONS[config["activation_function"]](expanded), name + "mlp.c_proj")
    return norm(x, "ln_f") @ weights.get("lm_head.weight", weights["wte.weight"]).T


def tokenizer_of(folder):
    """The tokenizers package, set up as GPT-2's tokenizer.json does."""
    vocabulary = json.loads((folder / "vocab.json").read_text("utf-8"))
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    separator = {"id": vocabulary["<|endoftext|>"], "content": "<|endoftext|>", "special": True,
                 "single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    merges = (folder / "merges.txt").read_text("utf-8").splitlines()[1:]
    made = tokenizers.Tokenizer.from_str(json.dumps({
        "version": "1.0", "added_tokens": [separator], "pre_tokenizer": byte_level,
        "decoder": byte_level, "model": {"type": "BPE", "vocab": vocabulary, "merges": merges}}))
    # From version 1.0 on, only a compiled one encodes.
    return made.compile() if hasattr(made, "compile") else made


def corpus(seed, count, any_share=0.1):
    """Pieces at the edges of GPT-2's rules, and characters from all over Unicode."""
    pieces = (["'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "'", "’s", "<|endoftext|>", "<|"]
              + ["the", "ing", "aaaa", "naïve", "Привет", "日本語", "٣", "²", "Ⅷ", "2024", "e\u0301"]
              + list("!.#$_-😀\0\x1c\x7f\xad\u180e\u200b\ufeff")
              + list("     \t\n\r\v\f\x85\xa0\u1680\u2003\u2028\u2029\u3000"))
    chance = random.Random(seed)

    def any_character():
        code = chance.randrange(chance.choice([0x80, 0x800, 0x10000, 0x20000, 0x110000]))
        return "?" if 0xD800 <= code <= 0xDFFF else chr(code)

    return "".join(any_character() if chance.random() < any_share else chance.choice(pieces)
                   for _ in range(count))


class Program:
    def __init__(self, path, scratch):
        self.path = path
        self.scratch = pathlib.Path(scratch)

    def run(self, folder, *flags, prompt=b"", status=0):
        command = [self.path, f"--model={folder}", "--prompt-file=/dev/stdin", *flags]
        data = prompt.encode() if isinstance(prompt, str) else prompt
        done = subprocess.run(command, input=data, capture_output=True)
        done.stderr = done.stderr.decode(errors="replace")
        assert done.returncode == status, f"{command} gave {done.returncode}: {done.stderr}"
        return done

    def ids(self, folder, prompt):
        return [int(word) for word in self.run(folder, "--ids", prompt=prompt).stdout.split()]

    def check_tokens(self, folder, text):
        np.testing.assert_array_equal(self.ids(folder, text), tokenizer_of(folder).encode(text).ids)

    def check_greedy(self, folder, prompt, count, *flags, expected_logits=logits_of):
        """Holds every step's logits, and the text, against the reference. Gives the run."""
        saved = self.scratch / "logits.npy"
        done = self.run(folder, f"--tokens={count}", f"--logits={saved}", *flags, prompt=prompt)
        logits = np.load(saved)
        tokenizer = tokenizer_of(folder)
        given = list(tokenizer.encode(prompt or "<|endoftext|>").ids)
        chosen = logits.argmax(-1).tolist()
        expected = expected_logits(folder, given + chosen[:-1])[len(given) - 1:]
        np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-3)
        assert chosen == expected.argmax(-1).tolist()

        end = json.loads((folder / "config.json").read_text()).get("eos_token_id")
        shown = chosen[:-1] if chosen[-1] == end else chosen
        text = prompt + tokenizer.decode(shown, skip_special_tokens=False)
        assert done.stdout.decode() == text, (done.stdout, text)
        done.chosen = chosen
        done.difference = float(np.abs(logits - expected).max())
        return done
