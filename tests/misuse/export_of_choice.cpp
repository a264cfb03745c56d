// expect: berth: a plug-in holds one backend
#include <berth/berth.hpp>
// The precompiled header counts only if it comes first.
#include <berth/backends/plugin/export.hpp>

extern "C" const berth_plugin_table* berth_plugin() {
#ifdef BERTH_TEST_CORRECTED
  return berth::export_plugin<berth::cpu>();
#else
  return berth::export_plugin<berth::any_of<berth::cpu, berth::reference>>();
#endif
}
