// Lets programs that are built already use acme.
#include <berth/backends/plugin/export.hpp>

#include "acme_backend.hpp"

extern "C" const berth_plugin_table* berth_plugin() {
  return berth::export_plugin<acme>();
}
