"""Holds every operation, for every element type that it takes, against NumPy.

    with_numpy.py TEST_PROGRAM

It writes the cases to a folder, where the program's test "[.numpy]" leaves its results.
"""
import math
import os
import subprocess
import sys
import tempfile

import numpy as np

SIGNED = [np.int8, np.int16, np.int32, np.int64]
INTEGERS = SIGNED + [np.uint8, np.uint16, np.uint32, np.uint64]
REALS = [np.float32, np.float64]
NUMBERS = INTEGERS + REALS
BITS = [np.bool_] + INTEGERS
ORDERED = [np.bool_] + NUMBERS
EVERY = ORDERED + [np.float16]

random = np.random.default_rng(6)
cases = []


def case(op, inputs, expected, axis=0, other_axis=0, begin=0, epsilon=0.0, ulps=0, scale=0):
    """The result may be off by `ulps` units in the last place of `scale`, or of its own size."""
    cases.append((op, inputs, np.asarray(expected), (axis, other_axis, begin, epsilon), ulps, scale))


def values(kind, shape, edges=True):
    if kind == np.bool_:
        return np.asarray(random.integers(0, 2, shape)).astype(kind)
    if kind in INTEGERS:
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        usual = random.integers(low, high, shape, kind, endpoint=True)
        special = np.array([0, 1, 2, 3, 7, low, high, -1 if kind in SIGNED else 5], kind)
    else:
        usual = np.asarray(random.normal(0, 3, shape)).astype(kind)
        special = np.array([0, -0.0, 1, -1, 0.5, 2.5, np.inf, -np.inf, np.nan], kind)
    return np.where(random.random(shape) < 0.3 * edges, random.choice(special, shape), usual)


def wide(x):
    return x.astype(np.longdouble)


def erf(x):
    return wide(np.vectorize(math.erf, otypes=[float])(x.astype(float)))


def truncated_remainder(a, b):
    return np.where(b == 0, a, np.fmod(a, b))


def divide(a, b):
    return a / b if a.dtype in REALS else (a - truncated_remainder(a, b)) // b


def saturated(x, kind):
    low, high = np.iinfo(kind).min, np.iinfo(kind).max
    whole = [0 if v != v else int(max(low, min(high, v))) for v in x.astype(float).tolist()]
    return np.array(whole, kind)


def elementwise_cases():
    for op, function, kinds in [
            ("negate", np.negative, NUMBERS), ("invert", np.invert, BITS), ("abs", np.abs, NUMBERS),
            ("floor", np.floor, REALS), ("ceil", np.ceil, REALS), ("rint", np.rint, REALS),
            ("sqrt", np.sqrt, REALS), ("relu", lambda x: np.maximum(x, x.dtype.type(0)), NUMBERS)]:
        for kind in kinds:
            x = values(kind, (5, 13))
            case(op, [x], function(x))

    for kind in REALS:
        x, y = values(kind, (5, 13)), values(kind, (13,))
        for op, function in [("exp", np.exp), ("log", np.log), ("sin", np.sin), ("cos", np.cos),
                             ("tanh", np.tanh), ("erf", erf)]:
            case(op, [x], function(wide(x)).astype(kind), ulps=5)
        case("pow", [x, y], np.power(wide(x), wide(y)).astype(kind), ulps=5)
        w = wide(x)
        inner = math.sqrt(2 / math.pi) * (w + 0.044715 * w**3)
        for op, curve in [("gelu", erf(w / math.sqrt(2))), ("gelu_tanh", np.tanh(inner))]:
            case(op, [x], (w / 2 * (1 + curve)).astype(kind), ulps=4, scale=np.abs(x))

    for op, function, kinds in [
            ("add", np.add, NUMBERS), ("subtract", np.subtract, NUMBERS),
            ("multiply", np.multiply, NUMBERS), ("divide", divide, NUMBERS),
            ("remainder", truncated_remainder, INTEGERS), ("minimum", np.minimum, ORDERED),
            ("maximum", np.maximum, ORDERED), ("bit_and", np.bitwise_and, BITS),
            ("bit_or", np.bitwise_or, BITS), ("bit_xor", np.bitwise_xor, BITS),
            ("equal", np.equal, ORDERED), ("not_equal", np.not_equal, ORDERED),
            ("less", np.less, ORDERED), ("less_equal", np.less_equal, ORDERED)]:
        for kind in kinds:
            a, b = values(kind, (17, 1)), values(kind, (19,))
            case(op, [a, b], function(a, b))

    for kind in EVERY:
        operands = [values(np.bool_, (4, 1, 5)), values(kind, (3, 1)), values(kind, (5,))]
        case("select", operands, np.where(*operands))
        x = values(kind, (40,))
        if kind in REALS:
            x[::2] *= kind(10) ** random.integers(-9, 21, 20).astype(kind)
        for to in EVERY if kind in (np.float16, np.float32) else ORDERED:
            saturates = x.dtype.kind == "f" and to in INTEGERS
            case("cast", [x], saturated(x, to) if saturates else x.astype(to))


def random_shape(least_rank=0):
    sizes = random.choice([0, 1, 2, 3, 5, 9], random.integers(least_rank, 5),
                          p=[0.04, 0.26, 0.2, 0.2, 0.2, 0.1])
    return tuple(sizes.tolist())


def narrowed(shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[random.integers(0, len(shape) + 1):] if random.random() < 0.5 else shape
    return tuple(size if random.random() < 0.7 else 1 for size in kept)


def shape_cases():
    for _ in range(150):
        shape = random_shape()
        a, b = values(np.int32, narrowed(shape)), values(np.int32, narrowed(shape))
        case("subtract", [a, b], np.subtract(a, b))
    for number in range(72):
        kind, shape = EVERY[number % len(EVERY)], random_shape(1)
        axis, other = random.integers(0, len(shape), 2).tolist()
        x, small = values(kind, shape), values(kind, narrowed(shape))
        case("broadcast", [small], np.broadcast_to(small, shape))
        case("reshape", [x], x.reshape(shape[::-1]))
        case("transpose", [x], x.swapaxes(axis, other), axis, other)
        begin, end = sorted(random.integers(0, shape[axis] + 1, 2).tolist())
        part = x[(slice(None),) * axis + (slice(begin, end),)]
        case("slice", [x], part, axis, begin=begin)
        parts = [x, part, values(kind, shape)][:1 + number % 3]
        case("concatenate", parts, np.concatenate(parts, axis), axis)
        if shape[axis] > 0:
            places = random.integers(-2, shape[axis] + 2, random_shape()[:5 - len(shape)])
            places = np.asarray(places, [np.int32, np.int64][number // len(EVERY) % 2])
            case("gather", [x, places], np.take(x, places, axis, mode="clip"), axis)


# The orders of docs/ops.md, along the last axis.

def padded_blocks(x, size):
    padding = np.full(x.shape[:-1] + (-x.shape[-1] % size,), -0.0, x.dtype)
    whole = np.concatenate([x, padding], -1)
    return whole.reshape(x.shape[:-1] + (whole.shape[-1] // size, size))


def block_sum(x):
    strands = np.cumsum(padded_blocks(x, 64), -2)[..., -1, :]
    for half in (32, 16, 8, 4, 2, 1):
        strands = strands[..., :half] + strands[..., half:]
    return strands[..., 0]


def ordered_sum(x):
    return block_sum(x) if x.shape[-1] <= 4096 else ordered_sum(block_sum(padded_blocks(x, 4096)))


def ordered_scan(x):
    blocks = np.cumsum(padded_blocks(x, 256), -1)
    if blocks.shape[-2] > 1:
        blocks[..., 1:, :] += ordered_scan(blocks[..., -1])[..., :-1, None]
    return blocks.reshape(x.shape[:-1] + (blocks.shape[-2] * 256,))[..., :x.shape[-1]]


def ordered_layer_norm(x, scale, bias, epsilon):
    kind = x.dtype.type
    difference = x - (block_sum(x) / kind(x.shape[-1]))[..., None]
    variance = block_sum(difference * difference) / kind(x.shape[-1])
    return difference * (1 / np.sqrt(variance + kind(epsilon)))[..., None] * scale + bias


def sum_cases(x, axis):
    kind, size = x.dtype.type, np.abs(wide(x)).sum(axis)
    if kind in INTEGERS or x.size == 0:
        case("reduce_sum", [x], x.sum(axis, kind), axis)
        case("scan", [x], x.cumsum(axis, kind), axis)
        return
    case("reduce_sum", [x], wide(x).sum(axis).astype(kind), axis, ulps=4, scale=size)
    case("scan", [x], wide(x).cumsum(axis).astype(kind), axis, ulps=8,
         scale=np.expand_dims(size, axis))
    rows = np.moveaxis(x, axis, -1)
    case("reduce_sum", [x], ordered_sum(rows), axis)
    case("scan", [x], np.moveaxis(ordered_scan(rows), -1, axis), axis)


def extreme_cases(x, axis):
    for op, function in [("reduce_min", np.min), ("reduce_max", np.max), ("argmin", np.argmin),
                         ("argmax", np.argmax)]:
        case(op, [x], function(x, axis), axis)


def normalizing_cases(x, axis):
    kind = x.dtype.type
    # Large values would overflow without the shift, and minus infinity is a mask.
    scores = np.where(random.random(x.shape) < 0.1, -np.inf, x + 1000).astype(kind)
    weights = np.exp(wide(scores) - scores.max(axis, keepdims=True))
    case("softmax", [scores], (weights / weights.sum(axis, keepdims=True)).astype(kind), axis, ulps=12)
    if axis != x.ndim - 1:
        return
    operands = [x + kind(100), values(kind, x.shape[-1:], False), values(kind, x.shape[-1:], False)]
    w, scale, bias = map(wide, operands)
    normal = (w - w.mean(-1, keepdims=True)) / np.sqrt(w.var(-1, keepdims=True) + 0.25)
    case("layer_norm", operands, (normal * scale + bias).astype(kind), epsilon=0.25, ulps=4,
         scale=100 * np.abs(scale) + np.abs(bias))
    case("layer_norm", operands, ordered_layer_norm(*operands, 1e-5), epsilon=1e-5)


def axis_cases():
    # Each form of each kernel, on both sides of each limit that the plans have.
    lines = [((3, length), 1) for length in (1, 8, 17, 33, 64, 65, 256, 257, 4096, 4097)]
    lines += [((2, length, 3), 1) for length in (1, 7, 33, 64, 65, 257)]
    lines += [((4100, 2), 0), ((2, 3, 2, 5), 0), ((2, 3, 2, 5), 2), ((70, 1), 0), ((0, 20), 1)]
    lines += [((17, 600), 1), ((600, 17), 0)]
    for shape, axis in lines:
        x = values(np.float32, shape, False)
        sum_cases(x, axis)
        extreme_cases(np.rint(x), axis)
        normalizing_cases(x, axis)
    for shape, axis in [((3, 70), 1), ((70, 3), 0), ((40, 3), 1)]:
        for kind in ORDERED:
            extreme_cases(values(kind, shape), axis)
        for kind in NUMBERS:
            sum_cases(values(kind, shape, kind in INTEGERS), axis)
        normalizing_cases(values(np.float64, shape, False), axis)
        extreme_cases(np.full(shape, np.inf, np.float32), axis)
    x = values(np.float32, (66000,), False)
    case("reduce_sum", [x], ordered_sum(x))
    case("scan", [x], ordered_scan(x))
    for shape, axis in [((3, 0), 1), ((0, 3), 0), ((0,), 0)]:
        x = np.zeros(shape, np.float32)
        sum_cases(x, axis)
        case("reduce_max", [x], x.max(axis, initial=-np.inf), axis)
        case("argmin", [x], np.full(x.sum(axis).shape, -1), axis)
        case("softmax", [x], x, axis)


def agrees(found, expected, ulps, scale):
    if found.dtype != expected.dtype or found.shape != expected.shape:
        return False
    is_same = (found == expected) | ((found != found) & (expected != expected))
    if ulps:
        limits = np.finfo(expected.dtype)
        size = np.maximum(np.maximum(np.abs(expected), scale), limits.tiny)
        is_same |= np.isfinite(expected) & (np.abs(found - expected) <= ulps * limits.eps * size)
    return is_same.all()


def main():
    np.seterr(all="ignore")
    elementwise_cases()
    shape_cases()
    axis_cases()
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/cases", "w") as listing:
            for number, (op, inputs, expected, settings, _, _) in enumerate(cases):
                print(op, len(inputs), *settings, file=listing)
                # The last array only tells a cast its type, and a move its shape.
                for index, array in enumerate(inputs + [np.zeros(expected.shape, expected.dtype)]):
                    np.save(f"{folder}/{number}_{index}.npy", array.copy("C"))
        subprocess.run([sys.argv[1], "[.numpy]"], check=True,
                       env=dict(os.environ, BERTH_TEST_CASES=folder))
        failures = 0
        for number, (op, inputs, expected, settings, ulps, scale) in enumerate(cases):
            found = np.load(f"{folder}/{number}.npy")
            if not agrees(found, expected, ulps, scale):
                failures += 1
                print(op, [f"{x.dtype}{x.shape}" for x in inputs], settings, "within", ulps, "ulps")
                print(f"  found {found.ravel()[:8]}\n  expected {expected.ravel()[:8]}")
    print(f"{failures} of {len(cases)} cases differ from NumPy")
    return failures != 0


sys.exit(main())
