// Meshes. Cases with the tag [ranks] also run over MPI, as with_mpi.py has it.
#include "mesh/copy_cases.hpp"
#include "mesh/known_failure_cases.hpp"
#include "mesh/launch_cases.hpp"
#include "mesh/reduce_cases.hpp"
#include "mesh/row_form_cases.hpp"

#ifdef BERTH_TEST_MPI
#include "mesh/mpi_cases.hpp"
#endif
