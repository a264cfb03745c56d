// Heat diffusion on any devices of any number of MPI ranks.
#include <berth/mesh/mpi.hpp>

#include "program.hpp"

int main(int count, char** words) {
  int thread_level = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &thread_level);
  const int status = heat::run(berth::mpi_ranks(MPI_COMM_WORLD), {words + 1, words + count});
  MPI_Finalize();
  return status;
}
