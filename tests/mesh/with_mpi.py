"""Runs the cases of devices_test over MPI. Arguments: that program, mpiexec, and `large` to send
more than 2 GiB, which takes 9 GiB of memory."""

import sys

from launcher import run

program, mpiexec = sys.argv[1:3]


def on_ranks(count, level, cases, status=0):
    return run([mpiexec, "-n", count, program, cases], status, BERTH_TEST_THREAD_LEVEL=level)


def passes(count, level, cases):
    printed = on_ranks(count, level, cases)
    assert printed.count("All tests passed") == count, printed


if sys.argv[3:] == ["large"]:
    passes(2, "funneled", "[large]")
    sys.exit()

run([program, "[before]"])
passes(1, "serialized", "[after]")
passes(2, "multiple", "[ranks],[mpi]")
passes(3, "single", "[ranks],[after]")
passes(4, "funneled", "[ranks],[mpi]")
printed = on_ranks(2, "funneled", "[abort]", status=None)
assert "rank 1 aborts the job" in printed and "the disk is full" in printed, printed
