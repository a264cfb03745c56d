// expect: berth: code for the reference cannot be passed to a plug-in
#include <berth/berth.hpp>
// The precompiled header counts only if it comes first.
#include <berth/backends/plugin/export.hpp>

extern "C" const berth_plugin_table* berth_plugin() {
#ifdef BERTH_TEST_CORRECTED
  return berth::export_plugin<berth::cpu>();
#else
  return berth::export_plugin<berth::checked<berth::cpu>>();
#endif
}
