// Lets berth-conformance test the device's memory and queue.
#include <berth/backends/plugin/export.hpp>

#include "systolic_backend.hpp"

extern "C" const berth_plugin_table* berth_plugin() {
  return berth::export_plugin<systolic>();
}
