"""Times gpt2 beside ONNX Runtime, PyTorch and llama.cpp, at float32 and with equal threads.

It needs numpy, safetensors, onnx, onnxruntime, torch, transformers and gguf, and llama-bench in PATH.
Each configuration runs in a process of its own. Those in Python must give the tokens that gpt2 gives.
"""
import argparse
import json
import os
import pathlib
import re
import statistics
import subprocess
import sys
import time

import numpy as np

PROMPT_TOKENS = 256
STEPS = 32
PROMPT = "The ship lay at her berth, and the crew went ashore to see the town. " * 15 + "The"

# The Python peers: a module beside this one, and what its `load` is given.
PYTHON_PEERS = {
    "onnxruntime": ("with_onnxruntime", {}),
    "pytorch/transformers": ("with_pytorch", {"style": "transformers"}),
    "pytorch/blas": ("with_pytorch", {"style": "blas"}),
    "pytorch/onednn": ("with_pytorch", {"style": "onednn"}),
}
# llama-bench has no float32 cache, so it keeps its own, of float16.
LLAMA_PEERS = {"llama.cpp": ["-fa", "0"], "llama.cpp/flash": ["-fa", "1"]}


def run(command, threads):
    """Both outputs as one, and the peak of resident bytes."""
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    process = subprocess.Popen(list(map(str, command)), env=environment, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed:\n{output}")
    return output, usage.ru_maxrss * 1024


def gpt2_command(given, *flags):
    return [given.gpt2, f"--model={given.model}", f"--prompt={PROMPT}", f"--tokens={STEPS + 1}",
            f"--device=cpu://?threads={given.threads}", *flags]


def time_gpt2(given):
    output, peak = run(gpt2_command(given, f"--runs={given.runs + 1}"), given.threads)
    prompts = re.findall(rf"prompt: {PROMPT_TOKENS} tokens in ([\d.]+)", output)
    decodings = re.findall(rf"decoding: {STEPS} tokens in ([\d.]+)", output)
    return [float(ms) for ms in prompts[1:]], [float(ms) / STEPS for ms in decodings[1:]], peak


def time_llama(given, name):
    """llama-bench feeds random tokens, and takes no time to choose the next one."""
    command = ["llama-bench", "-m", given.work / "model.gguf", "-t", given.threads, "-r", given.runs,
               "-o", "jsonl", *LLAMA_PEERS[name]]

    def milliseconds(*flags):
        output, peak = run([*command, *flags], given.threads)
        line = next(line for line in output.splitlines() if line.startswith("{"))
        return [ns / 1e6 for ns in json.loads(line)["samples_ns"]], peak

    prompts, _ = milliseconds("-p", PROMPT_TOKENS, "-n", 0)
    decodings, peak = milliseconds("-p", 0, "-n", STEPS, "-d", PROMPT_TOKENS)
    return prompts, [ms / STEPS for ms in decodings], peak


def serve_python_peer(given):
    module, settings = PYTHON_PEERS[given.serve]
    feed = __import__(module).load(given.model, given.work, given.threads, **settings)
    ids = json.loads((given.work / "ids.json").read_text())
    expected = np.load(given.work / "logits.npy")
    prompts, decodings = [], []
    for _ in range(given.runs + 1):
        start = time.perf_counter()
        chosen = [int(feed(ids, 0).argmax())]
        middle = time.perf_counter()
        for step in range(STEPS):
            logits = feed(chosen[-1:], len(ids) + step)
            chosen.append(int(logits.argmax()))
        decodings.append((time.perf_counter() - middle) * 1000 / STEPS)
        prompts.append((middle - start) * 1000)
        assert chosen == expected.argmax(-1).tolist()
        np.testing.assert_allclose(logits, expected[-1], rtol=0, atol=1e-3)
    print(json.dumps([prompts[1:], decodings[1:]]))


def time_python_peer(given, name):
    output, peak = run([sys.executable, "-B", *sys.argv, f"--serve={name}"], given.threads)
    return *json.loads(output.splitlines()[-1]), peak


def prepare(given):
    """Writes what gpt2 makes of the prompt, and the model in the peers' formats."""
    import with_llama
    import with_onnxruntime

    given.work.mkdir(parents=True, exist_ok=True)
    ids = list(map(int, run(gpt2_command(given, "--ids"), given.threads)[0].split()))
    assert len(ids) == PROMPT_TOKENS, len(ids)
    with_llama.convert(given.model, given.work / "model.gguf")
    with_onnxruntime.convert(given.model, given.work / "model.onnx")
    run(gpt2_command(given, f"--logits={given.work}/logits.npy"), given.threads)
    (given.work / "ids.json").write_text(json.dumps(ids))


def needed_bytes(folder):
    """Of the weights and of a full cache."""
    config = json.loads((folder / "config.json").read_text())
    width, layers, context = config["n_embd"], config["n_layer"], config["n_positions"]
    weights = (config["vocab_size"] + context + 2) * width + layers * (12 * width + 13) * width
    return 4 * (weights + 2 * layers * context * width)


def report(given, samples):
    rows = {name: (statistics.median(prompts), statistics.median(steps), max(peaks))
            for name, (prompts, steps, peaks) in samples.items()}
    print(f"{'':26}{'prompt ms':>10}{'token ms':>10}{'peak MB':>9}")
    for name, (prompt, step, peak) in rows.items():
        print(f"{name:26}{prompt:10.1f}{step:10.2f}{peak / 1e6:9.0f}")
    own = rows.pop("gpt2", None)
    if own and rows:
        print(f"prompt: {own[0] / min(row[0] for row in rows.values()):.2f} times the best (1.2 at most)")
        print(f"token: {own[1] / min(row[1] for row in rows.values()):.2f} times the best (1 at most)")
        print(f"peak: {own[2] / needed_bytes(given.model):.2f} times weights and cache (1.2 at most)")


def main():
    names = ["gpt2", *PYTHON_PEERS, *LLAMA_PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpt2", help="the program")
    parser.add_argument("model", type=pathlib.Path, help="a model's folder")
    parser.add_argument("work", type=pathlib.Path, help="a folder for this model's converted forms")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3, help="in each process, after one to warm up")
    parser.add_argument("--rounds", type=int, default=3, help="of processes, which take turns")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve == "prepare":
        return prepare(given)
    if given.serve:
        return serve_python_peer(given)
    if not (given.work / "ids.json").exists():
        # A child's peak memory begins at its parent's, so this process has to stay small.
        run([sys.executable, "-B", *sys.argv, "--serve=prepare"], given.threads)

    samples = {name: ([], [], []) for name in given.only}
    for _ in range(given.rounds):
        for name, (prompts, steps, peaks) in samples.items():
            timer = time_llama if name in LLAMA_PEERS else time_python_peer
            found = time_gpt2(given) if name == "gpt2" else timer(given, name)
            prompts += found[0]
            steps += found[1]
            peaks.append(found[2])
    report(given, samples)


if __name__ == "__main__":
    main()
