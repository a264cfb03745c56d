"""Holds matmul's shapes, values, error bound and exact mode against NumPy."""
import os
import subprocess
import sys
import tempfile

import numpy as np

random = np.random.default_rng(7)
TYPES = [("f4", "f4"), ("f4", "f2"), ("f8", "f8"), ("i1", "i1")]


def operand(batch, rows, columns, rank, is_transposed, dtype, vector_size):
    matrix = [columns, rows] if is_transposed else [rows, columns]
    shape = [size if random.integers(3) else 1 for size in batch] + matrix
    shape = shape[-rank:] if rank > 1 else [vector_size]
    if dtype == "i1":
        return random.integers(-128, 128, shape).astype(dtype)
    return random.standard_normal(shape).astype(dtype)


def make_case(number):
    flags = int(random.integers(8))
    left_type, right_type = TYPES[number % 4]
    batch = random.integers(1, 3, 2)
    rows, depth, columns = random.choice([1, 2, 7, 18], 3)
    left = operand(batch, rows, depth, 1 + number // 4 % 4, flags & 1, left_type, depth)
    right = operand(batch, depth, columns, 1 + number // 16 % 4, flags & 2, right_type, depth)
    return flags, left, right


def in_order(left, right):
    """The exact mode: each product is rounded, and added in turn."""
    total = np.zeros_like(left @ right)
    for k in range(left.shape[-1]):
        row = right[k:k + 1] if right.ndim == 1 else right[..., k:k + 1, :]
        total = total + left[..., k:k + 1] @ row
    return total


def check(flags, left, right, found):
    left = left.swapaxes(-1, -2) if flags & 1 and left.ndim > 1 else left
    right = right.swapaxes(-1, -2) if flags & 2 and right.ndim > 1 else right
    right = right.astype(left.dtype)
    expected = np.atleast_1d(left @ right)
    assert found.shape == expected.shape and found.dtype == expected.dtype, (found.shape, expected.shape)
    if left.dtype == np.int8:
        assert np.array_equal(found, expected)
        return
    if flags & 4:
        assert found.tobytes() == in_order(left, right).tobytes()
    left, right = left.astype(np.longdouble), right.astype(np.longdouble)
    growth = left.shape[-1] * np.longdouble(np.finfo(found.dtype).eps) / 2
    assert np.all(abs(found - left @ right) <= growth / (1 - growth) * (abs(left) @ abs(right)))


def main():
    cases = [make_case(number) for number in range(64)]
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/flags.npy", np.array([case[0] for case in cases], np.uint8))
        for number, (_, left, right) in enumerate(cases):
            np.save(f"{folder}/{number}_left.npy", left)
            np.save(f"{folder}/{number}_right.npy", right)
        subprocess.run([sys.argv[1], "[numpy]"], check=True, env={**os.environ, "MATMUL_FOLDER": folder})
        for number, case in enumerate(cases):
            for device in ("reference", "cpu"):
                print(number, device, case[0], case[1].shape, case[2].shape)
                check(*case, np.load(f"{folder}/{number}_{device}.npy"))


main()
