"""Files that NumPy, safetensors and netpbm write are read as those read them, and the other way round.

Usage: real_files.py IO_CONVERT
"""
import io
import itertools
import math
import os
import pathlib
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest

import numpy as np
import safetensors
import safetensors.numpy

CONVERT = sys.argv.pop(1)
TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
NAMES = {"half": "float16", "float": "float32", "double": "float64"}


def random_array(dtype, shape):
    """Of any bits, so that floats include NaN, infinities and subnormals."""
    dtype = np.dtype(dtype)
    raw = np.random.default_rng(1).integers(0, 2 if dtype == bool else 256,
                                            math.prod(shape) * dtype.itemsize, np.uint8)
    return raw.view(dtype).reshape(shape)


def saved(write, *arguments, **options):
    out = io.BytesIO()
    write(out, *arguments, **options)
    return out.getvalue()


def beside(path, suffix):
    return path.with_name(path.name + suffix)


class Case(unittest.TestCase):
    def convert(self, files):
        """Gives each file's path, which has spaces and accents."""
        folder = tempfile.TemporaryDirectory(prefix="données d'été ")
        self.addCleanup(folder.cleanup)
        paths = [pathlib.Path(folder.name, f"résumé {at} 图") for at in range(len(files))]
        for path, contents in zip(paths, files):
            path.write_bytes(contents)
        subprocess.run([CONVERT, self.format, *paths], check=True)
        return paths

    def check_read(self, path, expected):
        if beside(path, ".error").exists():
            self.fail(beside(path, ".error").read_text())
        with beside(path, ".read").open("rb") as file:
            for values in expected:
                name, *sizes = file.readline().decode().split()
                native = values.astype(values.dtype.newbyteorder("="))
                self.assertEqual(NAMES.get(name, name), native.dtype.name)
                self.assertEqual(tuple(map(int, sizes)), native.shape)
                self.assertTrue(file.read(native.nbytes) == native.tobytes(), "other elements")
            self.assertEqual(file.read(), b"")

    def check_refused(self, causes):
        for path, cause in zip(self.convert(list(causes.values())), causes):
            message = beside(path, ".error").read_text()
            self.assertIn(cause, message)
            self.assertIn(str(path), message)


class NumPy(Case):
    format = "array"

    def test_every_type_byte_order_layout_and_version(self):
        shapes = [(), (0,), (3, 0, 2), (5,), (2, 3, 4), (1,) * 32]
        forms = itertools.product(TYPES, "<>", shapes, "CF")
        arrays = [random_array(order + code, shape).copy(layout) for code, order, shape, layout in forms]
        arrays += [random_array(">f4", (301, 203)).T, random_array("i2", (9, 8))[::2, ::-3]]
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0), None, None])
        files = [saved(np.lib.format.write_array, each, next(versions)) for each in arrays]
        for path, values in zip(self.convert(files), arrays):
            with self.subTest(dtype=values.dtype.str, shape=values.shape, strides=values.strides):
                self.check_read(path, [values])
                native = values.astype(values.dtype.newbyteorder("="), order="C")
                self.assertTrue(beside(path, ".copy.npy").read_bytes() == saved(np.save, native))

    def test_what_berth_cannot_hold_is_named(self):
        self.check_refused({
            "an .npz": saved(np.savez, a=[1]),
            "Unzip it": saved(np.savez_compressed, a=[1]),
            "an empty .npz": saved(np.savez),
            "records": saved(np.save, np.zeros(2, [("x", "f4"), ("y", "i2", 3)])),
            "holds records": saved(np.lib.format.write_array, np.zeros(2, [("图", "f4")]), (3, 0)),
            "Python objects": saved(np.save, {"a": 1}),
            "a Python pickle": pickle.dumps(np.zeros(2)),
            "Load it in Python": saved(np.zeros(2).dump),
            "strings": saved(np.save, ["a"]),
            "holds strings": saved(np.save, [b"a"]),
            "complex": saved(np.save, [1j]),
            "datetimes": saved(np.save, np.datetime64("2024-01-02")),
            "timedeltas": saved(np.save, np.timedelta64(1, "s")),
            "long doubles": saved(np.save, np.longdouble(1)),
            "starts with \"1.0": saved(np.savetxt, [1]),
        })


class Safetensors(Case):
    format = "weights"

    def test_every_type_and_shape_and_a_real_number_of_tensors(self):
        shapes = [(), (0,), (3,), (2, 0, 2), (3, 5, 7)]
        models = [
            ({f'é "{code}"\t{shape} 😀': random_array(code, shape) for code in TYPES for shape in shapes},
             {"naïve": "a\nb\\"}),
            ({f"model.layers.{at}.weight": random_array("f2", (1, 1)) for at in range(3000)}, None),
            ({}, None)]
        files = [safetensors.numpy.save(*each) for each in models]
        for path, contents, (tensors, _) in zip(self.convert(files), files, models):
            self.check_read(path, [tensors[name] for name in sorted(tensors)])
            self.assertTrue(beside(path, ".copy.safetensors").read_bytes() == contents)

    def test_what_berth_cannot_hold_is_named(self):
        self.check_refused({'"C64"': safetensors.numpy.save({"a": np.complex64([1j])}),
                            "a Python pickle": pickle.dumps({"a": 1}, 2),
                            "a .npy file": saved(np.save, [1])})


def netpbm(*command, given=b""):
    return subprocess.run(command, input=given, check=True, capture_output=True).stdout


def samples_of(contents):
    """The first image's planes, as netpbm's own tools read them."""
    columns, rows, depth, maxval = map(int, netpbm("pamfile", "-machine", given=contents).split()[3:7])
    levels = np.float32(netpbm("pamtable", given=contents).replace(b"|", b" ").split())
    return np.moveaxis(levels.reshape(rows, columns, depth) / np.float32(maxval), -1, 0)


class Netpbm(Case):
    format = "image"

    def setUp(self):
        if not shutil.which("pamtable"):
            self.assertFalse(os.environ.get("CI"), "CI needs netpbm")
            print("berth skipped: io_real_files (no netpbm)")
            self.skipTest("no netpbm")

    def stack(self, maxval, depth, tuple_type=None):
        with tempfile.TemporaryDirectory() as folder:
            planes = [pathlib.Path(folder, str(seed)) for seed in range(depth)]
            for plane in planes:
                plane.write_bytes(netpbm("pgmnoise", f"-maxval={maxval}", f"-randomseed={plane.name}", "83", "5"))
            return netpbm("pamstack", *([f"-tupletype={tuple_type}"] if tuple_type else []), *planes)

    def test_p1_to_p7_at_every_depth(self):
        pams = [self.stack(maxval, depth, name) for maxval in (255, 1000, 65535) for depth, name in
                enumerate(["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"], 1)]
        bitmap = netpbm("pamditherbw", "-threshold", given=pams[0])
        binary = [netpbm("pamtopnm", given=each) for each in [bitmap, *pams[::2]]]
        plain = [netpbm("pnmtoplainpnm", given=each) for each in binary]
        files = [*pams, bitmap, self.stack(15, 3), netpbm("pbmtext", "berth"), *binary, *plain]
        self.assertEqual({each[:2].decode() for each in files}, {f"P{form}" for form in range(1, 8)})

        expected = [samples_of(each) for each in files]
        for path, contents, planes in zip(self.convert(files), files, expected):
            with self.subTest(start=contents[:70]):
                self.check_read(path, [planes])
                if len(planes) % 2 == 1:
                    np.testing.assert_array_equal(samples_of(beside(path, ".copy.pnm").read_bytes()), planes)
                alpha = ["-alphapam"] if len(planes) % 2 == 0 else []
                decoded = netpbm("pngtopam", *alpha, given=beside(path, ".copy.png").read_bytes())
                np.testing.assert_allclose(samples_of(decoded), planes, rtol=0, atol=1e-5)

        # A comment, and a second image of another form.
        commented = [each[:3] + b"# 1 2 3\n" + each[3:] + other for each, other in zip(files, files[::-1])]
        for path, planes in zip(self.convert(commented), expected):
            self.check_read(path, [planes])

    def test_what_berth_cannot_hold_is_named(self):
        grey = self.stack(255, 1, "GRAYSCALE")
        self.check_refused({"5 channels": self.stack(255, 5),
                            '"CMYK"': self.stack(255, 4, "CMYK"),
                            "pfmtopam": netpbm("pamtopfm", given=grey),
                            "pngtopnm": netpbm("pnmtopng", given=grey)})


unittest.main()
