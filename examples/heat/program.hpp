// All of heat and heat-mpi but their main functions.
#pragma once

#include <berth/mesh.hpp>

#include <span>

namespace heat {

/// `words` leaves out the program's name. Returns the exit status. Only rank 0 prints.
int run(const berth::ranks& ranks, std::span<char* const> words);

}  // namespace heat
