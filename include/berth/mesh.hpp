// Meshes of devices, with sharded and replicated buffers. <berth/mesh/mpi.hpp> spreads one over MPI
// ranks, and <berth/mesh/files.hpp> reads and writes its buffers.
#pragma once

#include <berth/berth.hpp>
#include <berth/mesh/mesh.hpp>
