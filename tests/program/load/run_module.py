"""Runs berth-run-module as a user would, where no compiler can be found, against NumPy."""

import json
import os
import pathlib
import struct
import subprocess
import sys
import tempfile
import unittest

import numpy as np

RUN_MODULE, EXPORT_MODULE, LOAD_TEST, PLUGINS = sys.argv[1:5]
EXAMPLE = "--module=made/example.berth"
SCALE_ADD = [EXAMPLE, "--function=scale_add"]
A_AND_B = ["--input=3xf32=1,2,3", "--input=3xf32=10,20,30"]


def run(*flags, status=0, path="no-programs", **variables):
    """Gives all that it printed."""
    # The cache could hold what a compiler made earlier.
    environment = dict(os.environ, PATH=path, BERTH_CACHE_DIR="off", **variables)
    done = subprocess.run([RUN_MODULE, *flags], env=environment, capture_output=True, text=True)
    if done.returncode != status:
        raise AssertionError(f"{flags} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def echo(element, spelling, *flags, status=0):
    """Through a function that returns its argument, which has rank 3."""
    out = run("--module=copies.berth", "--function=" + element, "--input=" + spelling, *flags,
              status=status)
    return out.splitlines()[-1]


def setUpModule():
    subprocess.run([EXPORT_MODULE, "made"], check=True)
    files = dict(os.environ, BERTH_TEST_MODULE="shared.berth", BERTH_TEST_COPIES="copies.berth")
    subprocess.run([LOAD_TEST, "[.save]"], env=files, check=True, capture_output=True)


class Running(unittest.TestCase):
    def test_cos_is_right_for_x_and_then_for_x_plus_1(self):
        x = np.random.default_rng(1).uniform(-9, 9, 1001).astype(np.float32)
        for given in (x, x + 1, x[:0]):
            np.save("x.npy", given)
            run(EXAMPLE, "--function=cos", "--input=@x.npy", "--output=@y.npy", "--device=cpu")
            y = np.load("y.npy")
            self.assertEqual((y.dtype, y.shape), (np.float32, given.shape))
            np.testing.assert_allclose(y, np.cos(given.astype(np.float64)), rtol=0, atol=2e-7)

    def test_the_longest_vector_runs_and_a_longer_one_does_not(self):
        run(*SCALE_ADD, "--input=16777216xf32=1", "--input=16777216xf32=3",
            "--expected_output=16777216xf32=5")
        self.assertIn("n up to 16777216",
                      run(EXAMPLE, "--function=cos", "--input=16777217xf32", status=1))

    def test_each_pair_of_devices_gives_the_same(self):
        pairs = [("cpu", "reference"), ("local-sync", "local-task"), ("direct", "queued"),
                 (f"unnamed://0?plugin={PLUGINS}/libberth-unnamed.so", "cpu")]
        if "opencl://0" in run("--list_devices"):
            pairs += [("cpu", "opencl"), ("opencl", "cpu")]
        else:
            self.assertFalse(os.environ.get("CI"), "CI needs OpenCL")
            print("berth skipped: opencl (there is no device)")
        for pair in pairs:
            # PoCL calls the system's linker.
            path = os.environ["PATH"] if "opencl" in pair else "no-programs"
            out = run(*SCALE_ADD, *A_AND_B, *("--device=" + uri for uri in pair),
                      "--compare_with_reference", path=path, BERTH_PLUGIN_PATH=PLUGINS)
            self.assertEqual(out.splitlines(), [
                "EXEC @scale_add", "result[0]: hal.buffer_view", "3xf32=12 24 36",
                "[SUCCESS] all function outputs matched the reference."])

    def test_functions_are_listed(self):
        self.assertEqual(run(EXAMPLE, "--list_functions").splitlines()[0],
                         "cos(float[n] on 0) -> (float[n] on 0)")
        self.assertIn("@__device_1", pathlib.Path("made/example.mlir").read_text())

    def test_the_module_may_come_through_a_pipe(self):
        listed = subprocess.check_output([RUN_MODULE, "--module=-", "--list_functions"],
                                         input=pathlib.Path("made/example.berth").read_bytes())
        self.assertIn(b"scale_add(", listed)

    def test_weights_come_from_safetensors(self):
        w = np.arange(6, dtype="<f4").reshape(2, 3)
        header = json.dumps({"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}})
        pathlib.Path("w.safetensors").write_bytes(
            struct.pack("<Q", len(header)) + header.encode() + w.tobytes())
        project = ["--module=shared.berth", "--function=project", "--input=1x2xf32=1 2"]
        self.assertIn("1x3xf32=[12 18 24]", run(*project, "--parameters=model=w.safetensors"))
        self.assertIn("needs the weight 'w'", run(*project, status=1))

    def test_mistakes_are_explained(self):
        whole = pathlib.Path("made/example.berth").read_bytes()
        pathlib.Path("cut.berth").write_bytes(whole[:len(whole) // 2])
        pathlib.Path("loop.txt").write_text("--flagfile=loop.txt")
        for flags, status, phrase in [
            ([*SCALE_ADD, A_AND_B[0]], 1, "it has 2 arguments, but was given 1"),
            ([*SCALE_ADD, A_AND_B[0], "--input=2xf32"], 1, "(n is 3, by argument 1), but is float[2]"),
            ([*SCALE_ADD, A_AND_B[0], "--input=3xi32"], 1, "must be float[n], but is int32[3]"),
            ([*SCALE_ADD, *A_AND_B, "--device=cpu"], 1, "needs a device for ordinal 1"),
            ([*SCALE_ADD, *A_AND_B, "--device=cpu", "--device=tpu"], 1, "no device for 'tpu"),
            ([*SCALE_ADD, *A_AND_B, "--output=", "--output="], 1, "--output is given 2 times"),
            ([*SCALE_ADD, *A_AND_B, "--output=y.npy"], 1, "write @FILE"),
            ([*SCALE_ADD, *A_AND_B, "--output=@none/y.npy"], 1, "none/y.npy"),
            ([*SCALE_ADD, "--input=@none.npy"], 1, "none.npy"),
            ([EXAMPLE, "--function=sin"], 1, "no function 'sin'. The module has: cos, scale_add"),
            ([EXAMPLE], 1, "choose one with --function"),
            (["--module=cut.berth", "--function=cos"], 1, "cut short"),
            ([EXAMPLE, "--inptu=1"], 2, "no option --inptu"),
            ([EXAMPLE, "--expected_rtol=-1"], 2, "at least 0"),
            (["--flagfile=loop.txt"], 2, "one flag file too many"),
            ([], 2, "--module=FILE"),
        ]:
            with self.subTest(flags):
                self.assertIn(phrase, run(*flags, status=status))


class Spellings(unittest.TestCase):
    def test_elements(self):
        for element, given, printed in [
            ("float", "2x1x2xf32=1,2,3,4", "2x1x2xf32=[[1 2]][[3 4]]"),
            ("float", '"1x2x2xf32=[[1 2], [3 4]]"', "1x2x2xf32=[[1 2][3 4]]"),
            ("float", "1x1x2xf32=7", "1x1x2xf32=[[7 7]]"),
            ("float", "1x1x2xf32", "1x1x2xf32=[[0 0]]"),
            ("float", "2x0x2xf32=", "2x0x2xf32="),
            ("float", "1x1x5xf32=+1 NAN -inf 0x10 .1", "1x1x5xf32=[[1 nan -inf 16 0.1]]"),
            ("double", "1x1x1xf64=0.1234567890123", "1x1x1xf64=[[0.1234567890123]]"),
            ("half", "1x1x2xf16=1.5 2049", "1x1x2xf16=[[1.5 2048]]"),
            ("bfloat16", "1x1x1xbf16=257", "1x1x1xbf16=[[256]]"),
            ("bool", "1x1x3xi1=true 0 01", "1x1x3xi1=[[1 0 1]]"),
            ("int8", "1x1x2xsi8=-128 127", "1x1x2xi8=[[-128 127]]"),
            ("uint8", "1x1x1xi8=200", "1x1x1xui8=[[200]]"),
            ("uint64", f"1x1x1xui64={2**64 - 1}", f"1x1x1xui64=[[{2**64 - 1}]]"),
        ]:
            with self.subTest(given):
                self.assertEqual(echo(element, given), printed)
        self.assertEqual(echo("float", "2x2x2xf32=1", "--output_max_element_count=3"),
                         "2x2x2xf32=[[1 1][1...]]")

    def test_bad_elements(self):
        for given, phrase in [
            ("1x1x3xf32=1,2", "has 3 elements, but 2 are given"),
            ("1x1x2xf32=1;2", '"1;2", is no number'),
            ("1x1x1xf32=1e40", "f32 can hold"),
            ("1x1x1xf16=70000", "f16 can hold"),
            ("1x1x1xi8=128", "i8 can hold"),
            ("1x1x1xui8=-1", "ui8 can hold"),
            ("1x1x1xi32=1.5", "i32 can hold"),
            ("1x1x2xf32=[1 2", "brackets"),
            ("1x-1xf32", '"-1" is no size'),
            ("1x1x1xfloat", "no element type"),
            ("99999999999x99999999999xf32", "more than 1073741824 bytes"),
            ("1x" * 33 + "f32", "more than 32 axes"),
        ]:
            with self.subTest(given):
                self.assertIn(phrase, echo("float", given, status=1))

    def test_files_in_and_out(self):
        with open("both.npy", "wb") as file:
            np.save(file, np.float32([1, 2]))
            np.save(file, np.int32(5))
        shift = ["--module=shared.berth", "--function=shift"]
        for inputs in (["@both.npy", "+both.npy"], ["*both.npy"], ["@both.npy", "5"]):
            run(*shift, *("--input=" + each for each in inputs), "--output=@out.npy",
                "--output=+out.npy")
            with open("out.npy", "rb") as file:
                self.assertEqual([np.load(file).tolist(), np.load(file).tolist()], [[6, 7], 10])
                self.assertEqual(file.read(), b"")

        np.float32([1, 2]).tofile("raw.bin")
        out = run(*shift, "--input=2xf32=@raw.bin", "--input=i32=1", "--output=+raw.bin", "--output=-")
        self.assertEqual(out.splitlines()[-1], "i32=2")
        self.assertEqual(np.fromfile("raw.bin", np.float32).tolist(), [1, 2, 2, 3])
        self.assertIn("more than the 8 bytes", echo("float", "1x1x2xf32=@raw.bin", status=1))
        self.assertIn("cut short", echo("float", "1x1x5xf32=@raw.bin", status=1))

    def test_a_flag_file(self):
        lines = ["# comment", EXAMPLE, '--function="scale_add"', "", "--input=2xf32=1 2", "--input=2xf32"]
        pathlib.Path("flags.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
        self.assertIn("2xf32=2 4", run("--flagfile=flags.txt"))

    def test_expected_outputs(self):
        def expect(value, *flags, status=0):
            return run(*SCALE_ADD, *A_AND_B, "--expected_output=" + value, *flags, status=status)

        self.assertIn("[SUCCESS]", expect("3xf32=12 24 36"))
        expect("(ignored)")
        self.assertIn("2 of 3 elements differ: the first at index 1 (24, not 25), the worst at index 2",
                      expect("3xf32=12 25 46", status=1))
        self.assertIn("the shape is (3,), not (1, 3)", expect("1x3xf32=12 24 36", status=1))
        self.assertIn("the type is float, not int32", expect("3xi32=12 24 36", status=1))
        near = "3xf32=12.000001 24 36"
        expect(near, status=1)
        expect(near, "--expected_ulps=1")
        expect(near, "--equality_mode=approximate")
        expect("3xf32=12.1 24 36", "--equality_mode=approximate", status=1)
        expect("3xf32=12.1 24 36", "--expected_f32_threshold=0.2")
        expect(near, "--expected_output=f32", status=1)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    unittest.main(argv=sys.argv[:1])
