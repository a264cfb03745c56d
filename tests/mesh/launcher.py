"""Starts programs, alone or as ranks on this machine."""

import os
import subprocess

# Open MPI needs these to run as root and with more ranks than cores. Both it and MPICH are kept to
# shared memory.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-opencl,-gl",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
}


def run(command, status=0, **environment):
    """Returns all that it printed. A status of None stands for any failure."""
    with subprocess.Popen([str(word) for word in command], text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          env=os.environ | SETTINGS | environment) as child:
        try:
            printed, _ = child.communicate(timeout=200)
        except subprocess.TimeoutExpired:
            # Killing mpiexec would leave its ranks running.
            child.terminate()
            raise AssertionError(f"{command} hangs:\n{child.communicate()[0]}") from None
    is_expected = child.returncode != 0 if status is None else child.returncode == status
    assert is_expected, f"{command} gave {child.returncode}:\n{printed}"
    return printed
