"""The example on a mesh gives the bits that it gives on one device. Arguments: the two programs."""

import sys

from launcher import run


def residual(command):
    return run(command, BERTH_DEVICES="cpu").split(" on ")[0]


alone, on_mesh = sys.argv[1:]
expected = residual([alone])
assert expected.startswith("largest residual"), expected
for devices in [], ["cpu"], ["cpu"] * 7:
    assert residual([on_mesh, *devices]) == expected, devices
