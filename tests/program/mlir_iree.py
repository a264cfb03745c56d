"""Holds IREE's results for an exported module against berth's. Takes the test program."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import iree._runtime_libs
import iree.runtime
import numpy as np
from iree.compiler.tools.binaries import find_tool

COMPILE_FLAGS = [
    "--iree-hal-target-device=local[0]",
    "--iree-hal-target-device=local[1]",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
]
# These only save time.
COMPILE_FLAGS += ["--verify=false", "--iree-llvmcpu-debug-symbols=false", "--mlir-disable-threading"]
RUN_MODULE = Path(iree._runtime_libs.__path__[0]) / "iree-run-module"


def numbered(folder, stem):
    return [folder / f"{stem}{n}.npy" for n in range(len(list(folder.glob(f"{stem}*.npy"))))]


def run_module(root, function, inputs, outputs=()):
    return subprocess.run(
        [RUN_MODULE, f"--module={root}/all.vmfb", f"--function={function}"]
        + ["--device=local-task", "--device=local-task", f"--parameters=model={root}/weights.irpa"]
        + [f"--input={each}" for each in inputs]
        + [f"--output=@{each}" for each in outputs],
        capture_output=True,
        text=True,
    )


def differences(call, found):
    """Integers must be equal. They have no sign in MLIR, so their bits are compared."""
    for n, path in enumerate(numbered(call, "expected")):
        wanted, got = np.load(path), found[n]
        if wanted.dtype.kind == "u" and got.dtype.kind == "i":
            got = got.view(got.dtype.str.replace("i", "u"))
        if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
            yield f"result {n} is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
            continue
        same = got == wanted
        if wanted.dtype.kind == "f":
            same = np.isclose(got, wanted, rtol=1e-4, atol=1e-5, equal_nan=True)
        if not same.all():
            yield f"result {n} at {np.argwhere(~same)[:6].tolist()}: {got[~same][:6]}, not {wanted[~same][:6]}"


def with_tool(root, call):
    outputs = [call / f"found{n}.npy" for n in range(len(numbered(call, "expected")))]
    inputs = [f"@{each}" for each in numbered(call, "input")]
    ran = run_module(root, (call / "function").read_text("utf-8"), inputs, outputs)
    if ran.returncode != 0:
        return [f"status {ran.returncode}: {ran.stderr[:600]}"]
    return differences(call, [np.load(each) for each in outputs])


def with_state(root, calls, parameters):
    """iree-run-module makes one call, so state is followed through IREE's Python binding."""
    rt = iree.runtime
    instance = rt.VmInstance()
    devices = [rt.get_driver("local-sync").create_default_device() for _ in range(2)]
    module = rt.VmModule.copy_buffer(instance, (root / "all.vmfb").read_bytes())
    provider = rt.create_io_parameters_module(instance, parameters.create_provider(scope="model"))
    context = rt.VmContext(instance, [provider, rt.create_hal_module(instance, devices=devices), module])
    for call in calls:
        function = module.lookup_function((call / "function").read_text("utf-8"))
        results = rt.FunctionInvoker(context, devices[0], function)(*map(np.load, numbered(call, "input")))
        yield from differences(call, [each.to_host() for each in results])


def check(root):
    written = dict(os.environ, BERTH_IREE_FOLDER=str(root))
    subprocess.run([sys.argv[1], "[iree]"], env=written, check=True)
    compiler = [find_tool("iree-compile"), root / "all.mlir", "-o", root / "all.vmfb"]
    subprocess.run(compiler + COMPILE_FLAGS, check=True)
    parameters = iree.runtime.ParameterIndex()
    parameters.add_buffer("h.0.bound", np.load(root / "weight.npy"))
    parameters.create_archive_file(str(root / "weights.irpa"))

    calls = sorted(root.glob("call*"), key=lambda path: int(path.name[4:]))
    assert len(calls) > 10
    for call in calls[:-2]:
        function = (call / "function").read_text("utf-8")
        yield from (f"{call.name}, {function}: {each}" for each in with_tool(root, call))
    yield from (f"state: {each}" for each in with_state(root, calls[-3:], parameters))

    for function, inputs, words in [
        ("normalize", ["2x3xf32=0", "4xf32=0", "3xf32=0"], "disagree on the size m"),
        ("movement", ["1x3x4xf32=0", "3x2xi32=0"], "a slice leaves its tensor"),
        ("take", ["0xf32", "1xi32=7"], "a gather takes from an empty axis"),
    ]:
        if words not in run_module(root, function, inputs).stderr:
            yield f"{function} took {inputs}"


with tempfile.TemporaryDirectory() as folder:
    sys.exit("\n".join(check(Path(folder))) or 0)
