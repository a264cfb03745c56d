# Holds denoise against NumPy, on files that NumPy itself writes and reads.
import subprocess
import sys
import tempfile

import numpy as np

STEPS, KAPPA, RATE = 4, 0.3, 0.2


def diffuse(image):
    for _ in range(STEPS):
        padded = np.pad(image, [(1, 1), (1, 1)] + [(0, 0)] * (image.ndim - 2), mode="edge")
        neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        differences = [neighbour - image for neighbour in neighbours]
        image = image + RATE * sum(d * np.exp(-((d / KAPPA) ** 2)) for d in differences)
    return image


def check(stored, folder):
    np.save(f"{folder}/in.npy", stored)
    settings = [f"--steps={STEPS}", f"--kappa={KAPPA}", f"--rate={RATE}"]
    command = [sys.argv[1], "in.npy", "--output=out.npy", "--device=cpu", "--device=cpu"]
    subprocess.run(command + settings, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    result = np.load(f"{folder}/out.npy")

    white = np.iinfo(stored.dtype).max if stored.dtype.kind in "iu" else 1
    case = f"{stored.dtype.str} of shape {stored.shape}"
    np.testing.assert_equal((result.dtype, result.shape), (np.float32, stored.shape), case)
    np.testing.assert_allclose(result, diffuse(stored.astype(float) / white), 0, 2e-6, err_msg=case)


def main():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for shape in (37, 70), (9, 20, 1), (9, 20, 3), (5, 6, 4):
            for dtype in map(np.dtype, ["u1", "<u2", ">u2", "i2", "i4", "f2", "f4", ">f8"]):
                if dtype.kind == "f":
                    samples = random.uniform(-0.5, 1.5, shape)
                else:
                    samples = random.integers(0, np.iinfo(dtype).max, shape)
                check(samples.astype(dtype, order="C"), folder)
                check(samples.astype(dtype, order="F"), folder)


main()
