"""heat and heat-mpi from end to end. Arguments: heat, and if there is MPI, heat-mpi and mpiexec."""

import os
import pathlib
import re
import struct
import sys
import tempfile
import zlib

import numpy as np

from launcher import run

HEAT, *MPI = sys.argv[1:]
ONE_THREAD = "--device=cpu?threads=1"


def heat(*flags, ranks=None, status=0):
    program = [HEAT] if ranks is None else [MPI[1], "-n", ranks, MPI[0]]
    return run([*program, *flags], status)


def output_of(*flags, ranks=None):
    heat("--output=out.npy", *flags, ranks=ranks)
    return pathlib.Path("out.npy").read_bytes()


def by_numpy(u, steps):
    u = u.astype(float)
    for _ in range(steps):
        around = sum(np.roll(u, by, axis) for axis in range(3) for by in (-1, 1))
        u[1:-1, 1:-1, 1:-1] += ((around - 6 * u) / 8)[1:-1, 1:-1, 1:-1]
    return u


def check_decay():
    printed = heat("--size=33", "--steps=150", "--slice=middle.png")
    sines = np.sin(np.pi * np.arange(33) / 32)
    mode = np.einsum("i,j,k", sines, sines, sines)
    decay = np.exp(-3 * np.pi**2 * 150 / 8 / 32**2)
    u = np.load("heat.npy")
    assert u.dtype == np.float32
    np.testing.assert_allclose(u, decay * mode, rtol=0, atol=4e-4)
    np.testing.assert_allclose(u, by_numpy(mode, 150), rtol=0, atol=2e-6)
    found = re.search(r"amplitude: (\S+), analytic: (\S+), largest error: (\S+)", printed).groups()
    np.testing.assert_allclose([float(x) for x in found[:2]], [u[16, 16, 16], decay], rtol=1e-5)
    np.testing.assert_allclose(float(found[2]), abs(u - decay * mode).max(), rtol=0.05)

    png = pathlib.Path("middle.png").read_bytes()
    assert struct.unpack(">II", png[16:24]) == (33, 33)
    lines = np.frombuffer(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4:]), np.uint8)
    np.testing.assert_array_equal(unfiltered(lines.reshape(33, 34)), np.rint(u[16] * 255.0))


def unfiltered(lines):
    rows = np.zeros((len(lines) + 1, lines.shape[1]), int)
    for y, (kind, *line) in enumerate(lines.astype(int), 1):
        for x, byte in enumerate(line, 1):
            left, up, corner = rows[y, x - 1], rows[y - 1, x], rows[y - 1, x - 1]
            nearest = min(left, up, corner, key=lambda near: abs(left + up - corner - near))
            rows[y, x] = (byte + [0, left, up, (left + up) // 2, nearest][kind]) % 256
    return rows[1:, 1:]


def check_equal_bytes():
    mixed = ["--device=reference", ONE_THREAD, "--device=cpu?kind=c"]
    # At size 3, a rank and several devices have no plane.
    for size, counts in (3, [4]), (14, [1, 2, 3]):
        flags = [f"--size={size}", "--steps=9"]
        expected = output_of(*flags)
        assert output_of(*flags, *mixed, "--device=cpu") == expected
        for ranks in counts if MPI else []:
            assert output_of(*flags, *mixed[:2], ranks=ranks) == expected, ranks
    output_of("--size=14", "--steps=4", ONE_THREAD, ranks=4 if MPI else None)
    assert output_of("--resume=out.npy", "--steps=5", ranks=3 if MPI else None) == expected

    # Any cube can be resumed, and keeps its faces.
    start = np.random.default_rng(1).random((6, 6, 6), np.float32)
    np.save("start.npy", start)
    output_of("--resume=start.npy", "--steps=3", ONE_THREAD, ONE_THREAD)
    np.testing.assert_allclose(np.load("out.npy"), by_numpy(start, 3), rtol=0, atol=1e-6)


def check_refusals():
    np.save("flat.npy", np.zeros((4, 4), np.float32))
    np.save("double.npy", np.zeros((4, 4, 4)))
    np.save("fortran.npy", np.zeros((4, 4, 4), np.float32, order="F"))
    pathlib.Path("cut.npy").write_bytes(pathlib.Path("start.npy").read_bytes()[:-1])
    files = sorted(os.listdir())

    def refused(flags, status, cause, ranks=None):
        printed = heat("--output=new.npy", *flags.split(), ranks=ranks, status=status)
        assert printed.count("heat: ") == 1 and cause in printed, printed
        assert sorted(os.listdir()) == files, flags

    refused("--size=2", 2, "--size cannot be '2'")
    refused("--steps=-1", 2, "--steps cannot be")
    refused("--slice=new.npy", 2, "would replace")
    refused("--slice=./new.npy", 2, "would replace")
    refused(f"--resume=start.npy --slice={os.getcwd()}/start.npy", 2, "would replace")
    refused("--output=new.png", 2, "to --slice")
    refused("--slice=new.gif", 1, "extension")
    refused("--output=absent/new.npy", 1, "absent/new.npy")
    refused("--size=100000", 1, "out of memory")
    refused("--resume=flat.npy", 1, "no cube")
    refused("--resume=double.npy", 1, "holds double")
    refused("--resume=fortran.npy", 1, "Fortran order")
    refused("--resume=start.npy --size=7", 1, "6 points a side")
    refused("--resume=cut.npy", 1, "cut short", ranks=3 if MPI else None)
    if MPI:
        refused(f": -n 1 {MPI[0]} --device=abacus", 1, "rank 2 failed: no device for 'abacus", 2)


def peak_bytes(*flags):
    """Of the larger of two ranks. A small process starts each, since a child inherits its peak."""
    measure = ("import resource, subprocess, sys;"
               "subprocess.run(sys.argv[1:], check=True, close_fds=False);"
               "print(f'peak={resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}')")
    rank = [MPI[0], "--steps=2", "--output=out.npy", ONE_THREAD, *flags]
    output = run([MPI[1], "-n", 2, sys.executable, "-S", "-c", measure, *rank])
    peaks = re.findall(r"peak=(\d+)", output)
    assert len(peaks) == 2, output
    return max(map(int, peaks)) * 1024


def check_memory():
    size = 256
    shards = 2 * (size // 2 + 1) * size * size * 4
    least = peak_bytes("--size=8")
    for flags in [f"--size={size}", "--slice=middle.png"], ["--resume=out.npy"]:
        peak = peak_bytes(*flags)
        assert shards < peak < least + 1.1 * shards, (flags, least, peak)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    check_decay()
    check_equal_bytes()
    check_refusals()
    if MPI:
        check_memory()
