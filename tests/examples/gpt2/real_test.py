"""real_test.py GPT2 [--transformers] [FOLDER...]: real models against NumPy.

With no folder it downloads distilgpt2. With --transformers it holds them against that package
instead, on longer texts, and on cpu plus opencl too.
"""
import pathlib
import sys
import tempfile

import reference

FILES = ["config.json", "model.safetensors", "vocab.json", "merges.txt"]


def download():
    import huggingface_hub

    try:
        paths = [huggingface_hub.hf_hub_download("distilbert/distilgpt2", name) for name in FILES]
    except Exception as error:  # Each version of the client has exceptions of its own.
        print(f"berth skipped: examples_gpt2_real (no download: {type(error).__name__})")
        sys.exit()
    return pathlib.Path(paths[0]).parent


def transformers_logits(folder, ids):
    import torch
    import transformers

    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    with torch.inference_mode():
        return model(torch.tensor([ids])).logits[0].numpy()


def check_against_transformers(gpt2, folder):
    for prompt in ("The meaning of life is", "Café 日本語 😀, and", reference.corpus(7, 400, 0)):
        for devices in ([], ["--device=cpu", "--device=opencl"]):
            done = gpt2.check_greedy(folder, prompt, 40, *devices, expected_logits=transformers_logits)
            print(f"{folder.name} {prompt[:12]!r} {devices}: within {done.difference:.1e}")


def main(path, *words):
    folders = [pathlib.Path(word) for word in words if word != "--transformers"]
    with tempfile.TemporaryDirectory() as scratch:
        gpt2 = reference.Program(path, scratch)
        for folder in folders or [download()]:
            gpt2.check_tokens(folder, reference.corpus(6, 50000, 0.5))
            if "--transformers" in words:
                check_against_transformers(gpt2, folder)
            else:
                gpt2.check_greedy(folder, "Café 日本語 is where the ship's captain", 12)


main(*sys.argv[1:])
