// The RISC-V backend as a plug-in, libberth-riscv.so.
#include <berth/backends/plugin/export.hpp>

#include "riscv_backend.hpp"

extern "C" const berth_plugin_table* berth_plugin() {
  return berth::export_plugin<riscv::backend>();
}
