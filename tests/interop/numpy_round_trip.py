"""Sends NumPy arrays through berth and back. The argument is numpy_bridge's library."""
import ctypes
import os
import sys

import numpy as np

bridge = ctypes.CDLL(sys.argv[1]).through_berth
bridge.restype = ctypes.c_void_p
bridge.argtypes = [ctypes.c_void_p, ctypes.c_bool, ctypes.c_char, ctypes.c_char_p]
api = ctypes.pythonapi
api.PyCapsule_GetPointer.restype = ctypes.c_void_p
api.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
api.PyCapsule_SetName.argtypes = [ctypes.py_object, ctypes.c_char_p]
api.PyCapsule_New.restype = ctypes.py_object
api.PyCapsule_New.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]

# A capsule keeps the pointer to its name, so these must live on.
NAMES = {False: (b"dltensor", b"used_dltensor"),
         True: (b"dltensor_versioned", b"used_dltensor_versioned")}
COPY, WRITE, READ_ONLY, HALVES = b"c", b"w", b"r", b"h"


class Offer:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


def through_berth(array, job, versioned):
    fresh, used = NAMES[versioned]
    capsule = array.__dlpack__(max_version=(1, 0)) if versioned else array.__dlpack__()
    tensor = api.PyCapsule_GetPointer(capsule, fresh)
    api.PyCapsule_SetName(capsule, used)
    message = ctypes.create_string_buffer(512)
    result = bridge(tensor, versioned, job, message)
    if not result:
        raise ValueError(message.value.decode())
    return np.from_dlpack(Offer(api.PyCapsule_New(result, fresh, None)))


def check(holds, what):
    if not holds:
        sys.exit(f"failed: {what}")


def check_refused(array, job, versioned, phrase):
    owners = sys.getrefcount(array)
    try:
        through_berth(array, job, versioned)
        check(False, f"no error with '{phrase}'")
    except ValueError as error:
        check(phrase in str(error), f"'{phrase}' is not in: {error}")
    check(sys.getrefcount(array) == owners, f"one deletion after '{phrase}'")


def numbers():
    return np.arange(6 * 40, dtype=np.float32).reshape(6, 40)


CUTS = {
    "whole": lambda a: a[:],
    "transposed": lambda a: a.T,
    "strided": lambda a: a[1::2, 3::5],
    "backwards": lambda a: a[::-1, ::-1],
    "strided and backwards": lambda a: a[4:0:-2, 1::3],
    "new axis": lambda a: a[2][None, :],
    "empty": lambda a: a[:0, ::2],
}


def check_form(versioned):
    for name, cut in CUTS.items():
        base, expected = numbers(), numbers()
        array = cut(base)
        owners = sys.getrefcount(array)
        check(np.array_equal(through_berth(array, COPY, versioned), 2 * array), f"{name} is read")
        check(sys.getrefcount(array) == owners, f"{name} is deleted once")

        back = through_berth(array, WRITE, versioned)
        cut(expected)[...] *= 2
        check(np.array_equal(base, expected), f"{name} is written in place")
        check(np.array_equal(back, array.T), f"{name} comes back transposed")
        if array.size:
            check(back.ctypes.data == array.ctypes.data, f"{name} comes back with no copy")
            check(sys.getrefcount(array) == owners + 1, f"{name} is kept alive")
        del back
        check(sys.getrefcount(array) == owners, f"{name} is let go")

    repeated = np.lib.stride_tricks.as_strided(numbers(), (3, 40), (0, 4))
    check(np.array_equal(through_berth(repeated, COPY, versioned), 2 * repeated), "zero strides")
    check_refused(repeated, WRITE, versioned, "share memory")
    check_refused(numbers().astype(np.float64), COPY, versioned, "holds float64")
    check_refused(numbers()[0], COPY, versioned, "has 1 axes")

    single = np.array(1.5, dtype=np.float16)
    back = through_berth(single, HALVES, versioned)
    check(back.dtype == np.float16 and back.tolist() == [1.5], "no axes")
    check(np.shares_memory(back, single), "no axes, with no copy")


def check_read_only():
    frozen = numbers()
    frozen.flags.writeable = False
    for array in frozen[::-1], np.broadcast_to(frozen[0], (2, 40)):
        back = through_berth(array, READ_ONLY, True)
        check(np.array_equal(back, array) and np.shares_memory(back, array), "read-only is shared")
        check(not back.flags.writeable, "read-only stays so")
        check_refused(array, WRITE, True, "read-only")
    if np.lib.NumpyVersion(np.__version__) >= "2.3.0":
        check(through_berth(numbers(), WRITE, True).flags.writeable, "writable stays so")


check_form(versioned=False)
if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
    check_form(versioned=True)
    check_read_only()
else:
    check(not os.environ.get("CI"), "CI needs NumPy 2.1 or later")
    print(f"berth skipped: versioned DLPack against NumPy (this is {np.__version__}, not 2.1)")
print(f"round trips with NumPy {np.__version__} passed")
