// expect: berth: a loaded function returns void, a berth::buffer or a std::tuple of them
// Asks for a result as a view, which owns no new memory.
#include <berth/berth.hpp>
#include <berth/program/loaded_function.hpp>

using host = berth::affinity<0, berth::cpu>;

#ifdef BERTH_TEST_CORRECTED
using result = berth::buffer<float, host>;
#else
using result = berth::view<float, host>;
#endif

static_assert(sizeof(berth::loaded_function<result(berth::view<const float, host>)>) > 0);

int main() {}
