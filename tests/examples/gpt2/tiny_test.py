"""tiny_test.py GPT2 COUNT_ALLOCATIONS: a small random model against NumPy."""
import json
import pathlib
import random
import subprocess
import sys
import tempfile
import unittest

import numpy as np
import safetensors.numpy

import reference
import tiny_model

PATH, COUNTING_PATH = sys.argv[1:3]
TWO_DEVICES = ("--device=cpu", "--device=opencl")


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = pathlib.Path(scratch.name)
        self.gpt2 = reference.Program(PATH, self.scratch)
        self.model = tiny_model.write(self.scratch / "model")

    def change_config(self, **changes):
        (self.model / "config.json").write_text(json.dumps(tiny_model.CONFIG | changes))

    def check_refused(self, phrase, *flags, prompt="a", status=1):
        done = self.gpt2.run(self.model, *flags, prompt=prompt, status=status)
        self.assertIn(phrase, done.stderr)


def text_of(tokens):
    """No merge has these letters, so each is one token."""
    return "".join(random.Random(tokens).choices("BCDFGHJKLM", k=tokens))


class Tokens(Case):
    def test_equal_those_of_the_tokenizers_package(self):
        self.gpt2.check_tokens(self.model, reference.corpus(2, 30000) + "a" * 20001)
        for text in ("", " ", "  ", "a  ", " \n", "'", "<|endoftext|>"):
            self.gpt2.check_tokens(self.model, text)

    def test_any_bytes_survive_and_print_as_python_decodes_them(self):
        likely = b"a \x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe2\xed\xf0\xf4\xf5\xff"
        data = bytes(random.Random(3).choices(likely, k=290)) + b"\xf0\x9f"
        spellings = list(json.loads((self.model / "vocab.json").read_text()))
        spelled = "".join(spellings[id] for id in self.gpt2.ids(self.model, data))
        self.assertEqual(bytes(map(tiny_model.SPELLING.index, spelled)), data)
        done = self.gpt2.run(self.model, "--tokens=0", "--device=reference", prompt=data)
        self.assertEqual(done.stdout.decode(), data.decode(errors="replace"))

    def test_merges_may_have_any_line_ends(self):
        text = reference.corpus(4, 500)
        expected = self.gpt2.ids(self.model, text)
        lines = (self.model / "merges.txt").read_bytes().splitlines()
        for contents in (b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines), b" \r".join(lines[1:])):
            (self.model / "merges.txt").write_bytes(contents)
            self.assertEqual(self.gpt2.ids(self.model, text), expected)


class Generation(Case):
    def test_logits_and_text_for_prompts_of_each_awkward_length(self):
        for length in (0, 1, 2, 5, 31, 33, 256, 257):
            with self.subTest(length):
                done = self.gpt2.check_greedy(self.model, text_of(length), 35)
                self.assertEqual(len(done.chosen), 35)

    def test_layers_split_over_cpu_and_opencl(self):
        done = self.gpt2.check_greedy(self.model, text_of(259), 8, *TWO_DEVICES, "--runs=2")
        self.assertRegex(done.stderr, r"cpu.*layers: 2.*\n.*opencl.*layers: 1")

    def test_planned_layers(self):
        costs, table = self.scratch / "costs", self.scratch / "table"
        flags = ("--device=cpu", "--device=cpu://?threads=1", f"--costs={costs}", f"--explain={table}")
        self.gpt2.check_greedy(self.model, text_of(9), 8, *flags)
        self.assertIn("matmul at", table.read_text())
        self.assertTrue(costs.exists())

    def test_other_configurations_on_reference(self):
        """That device also reports races, stray indices, and reads of what was never written."""
        small = {"n_layer": 2, "n_head": 2, "n_embd": 6, "n_positions": 40, "n_inner": 7}
        for name, changes in {
            "gelu": {"scale_attn_by_inverse_layer_idx": True, "dtype": np.float16},
            "relu": {"scale_attn_weights": False, "tie_word_embeddings": False,
                     "layer_norm_epsilon": 0.1, "prefix": "transformer."},
        }.items():
            model = tiny_model.write(self.scratch / name, activation_function=name, **small, **changes)
            self.gpt2.check_greedy(model, text_of(34), 2, "--device=reference")

    def test_weights_that_are_not_aligned(self):
        expected = self.gpt2.run(self.model, prompt="B").stdout
        file = self.model / "model.safetensors"
        data = file.read_bytes()
        length = int.from_bytes(data[:8], "little")
        file.write_bytes((length + 1).to_bytes(8, "little") + b" " + data[8:])
        self.assertEqual(self.gpt2.run(self.model, prompt="B").stdout, expected)

    def test_bfloat16_weights(self):
        file = self.model / "model.safetensors"
        halves = {name: (value.view(np.uint32) >> 16).astype(np.uint16)
                  for name, value in safetensors.numpy.load_file(file).items()}
        safetensors.numpy.save_file({name: (value.astype(np.uint32) << 16).view(np.float32)
                                     for name, value in halves.items()}, file)
        expected = self.gpt2.check_greedy(self.model, "BC", 9).stdout
        # NumPy has no such type, so the header is changed afterwards.
        data = safetensors.numpy.save(halves)
        end = 8 + int.from_bytes(data[:8], "little")
        header = data[8:end].replace(b'"U16"', b'"BF16"')
        file.write_bytes(len(header).to_bytes(8, "little") + header + data[end:])
        self.assertEqual(self.gpt2.run(self.model, "--tokens=9", prompt="BC").stdout, expected)

    def test_it_stops_at_the_end_of_the_text_or_the_context(self):
        for length, count in ((300, 1), (297, 4)):
            done = self.gpt2.check_greedy(self.model, text_of(length), 9)
            self.assertEqual(len(done.chosen), count)
            self.assertIn("context is full", done.stderr)
        last = done.chosen[-1]
        self.change_config(eos_token_id=last)
        ended = self.gpt2.check_greedy(self.model, text_of(297), 9)
        self.assertEqual(ended.chosen, done.chosen[:done.chosen.index(last) + 1])
        self.assertIn("ended the text", ended.stderr)

    def test_a_token_allocates_nothing(self):
        """Compiling or loading a kernel would allocate too."""
        for devices in (["cpu"], ["cpu", "opencl"]):
            counts = subprocess.check_output([COUNTING_PATH, self.model, *devices], text=True)
            self.assertRegex(counts, r"first token: [1-9]\d*\nall later ones: 0\n")


class Sampling(Case):
    def test_a_seed_fixes_the_text(self):
        def text(*flags):
            return self.gpt2.run(self.model, *flags, prompt="B").stdout

        drawn = text("--seed=7")
        self.assertEqual(text("--seed", "7"), drawn)
        self.assertNotEqual(text("--seed=8"), drawn)
        greedy = text()
        for flags in (["--top-k=1"], ["--top-p=0"], ["--temperature=0", "--seed=7"]):
            self.assertEqual(text(*flags), greedy)

    def test_draws_have_the_right_distribution(self):
        # With a last scale of 0, every step has the same logits: the first column of wte.
        file = self.model / "model.safetensors"
        weights = safetensors.numpy.load_file(file)
        weights["ln_f.weight"][:] = 0
        weights["ln_f.bias"][:] = np.eye(60)[0]
        weights["wte.weight"][:, 0] = -1000
        weights["wte.weight"][list(b"BCDF"), 0] = np.log([0.1, 0.4, 0.2, 0.3])
        safetensors.numpy.save_file(weights, file)
        for flags, odds in (([], [1, 4, 2, 3]), (["--temperature=0.5"], [1, 16, 4, 9]),
                            (["--top-k=3"], [0, 4, 2, 3]), (["--top-p=0.6"], [0, 4, 0, 3]),
                            (["--top-k=3", "--top-p=0.75"], [0, 4, 0, 3])):
            text = b"".join(self.gpt2.run(self.model, "--tokens=300", f"--seed={seed}", *flags).stdout
                            for seed in (1, 2))
            counts = np.array([text.count(letter) for letter in b"BCDF"])
            shares = np.array(odds) / sum(odds)
            allowed = 3.5 * np.sqrt(600 * shares * (1 - shares))
            self.assertTrue(all(abs(counts - 600 * shares) <= allowed), (flags, counts))


class Refusals(Case):
    def test_missing_and_cut_files(self):
        for name in ("config.json", "vocab.json", "merges.txt", "model.safetensors"):
            file = self.model / name
            whole = file.read_bytes()
            for part in (whole[:len(whole) // 2], b"", b"version https://git-lfs.github.com/spec/v1\n"):
                file.write_bytes(part)
                self.check_refused(f"'{file}'")
            file.unlink()
            self.check_refused(f"'{file}': No such file")
            file.write_bytes(whole)
        file.rename(self.model / "pytorch_model.bin")
        self.check_refused("pytorch_model.bin but no model.safetensors")
        self.check_refused("there is no folder 'nowhere'", "--model=nowhere")
        (self.scratch / "snapshots").mkdir()
        self.check_refused("Name a folder in its snapshots/", f"--model={self.scratch}")

    def test_merges_cut_at_the_end_of_a_line(self):
        file = self.model / "merges.txt"
        file.write_bytes(b"\n".join(file.read_bytes().splitlines()[:-30]))
        self.check_refused("may be cut short")

    def test_vocabularies(self):
        file = self.model / "vocab.json"
        whole = json.loads(file.read_text())
        for changes, phrase in (({"B": 701}, "below 701"), ({"B": -1}, "below 701"),
                                ({"B": "1"}, "whole number"), ({"B": 0}, "id 0 to both")):
            file.write_text(json.dumps(whole | changes))
            self.check_refused(phrase)
        del whole["B"]
        file.write_text(json.dumps(whole))
        self.check_refused("no token for the byte 66")

    def test_configurations(self):
        for changes, phrase in (
                ({"model_type": "llama"}, 'model_type "llama"'),
                ({"model_type": None}, "names no model_type"),
                ({"architectures": ["GPT2ForTokenClassification"]}, "GPT2ForTokenClassification"),
                ({"add_cross_attention": True}, "cross attention"),
                ({"activation_function": "silu"}, '"silu"'),
                ({"n_head": 7}, "no multiple"),
                ({"n_head": 0}, "from 1 to 65536 as its n_head"),
                ({"n_layer": "3"}, "as its n_layer"),
                ({"layer_norm_epsilon": -1}, "layer_norm_epsilon"),
                ({"n_layer": 2}, "more than 2 layers"),
                ({"n_layer": 4}, "no tensor h.3."),
                ({"n_positions": 301}, "wpe.weight of shape (300, 60), not (301, 60)"),
                ({"tie_word_embeddings": False}, "no tensor lm_head.weight")):
            self.change_config(**changes)
            self.check_refused(phrase)

    def test_damaged_weights(self):
        file = self.model / "model.safetensors"
        weights = safetensors.numpy.load_file(file)
        for bias, phrase in ((np.full(60, np.nan, np.float32), "NaN"), (np.zeros(60, np.int8), '"I8"')):
            safetensors.numpy.save_file(weights | {"h.1.ln_2.bias": bias}, file)
            self.check_refused(phrase)

    def test_a_prompt_past_the_context(self):
        self.check_refused("has 301 tokens, and the model's context length is 300", prompt=text_of(301))

    def test_command_lines(self):
        for flag, phrase in (("--tokens=-1", "cannot be '-1'"), ("--top-p=2", "from 0 to 1"),
                             ("--temperature=nan", "cannot be"), ("--device", "needs a value"),
                             ("--plan=no", "takes no value"), ("--fast", "no option --fast"),
                             ("world", "with the quotes"), ("--prompt=a", "not both")):
            self.check_refused(phrase, flag, status=2)
        self.check_refused("nowhere", "--logits=nowhere/logits.npy")
        costs = self.scratch / "costs"
        self.check_refused("nowhere", "--explain=nowhere/table", f"--costs={costs}")
        self.check_refused("two outputs", f"--explain={self.scratch}/./costs", f"--costs={costs}", status=2)
        self.assertFalse(costs.exists())
        self.check_refused("abacus", "--device=abacus")
        self.assertIn(b"Usage: gpt2", subprocess.check_output([PATH, "--help"]))


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
