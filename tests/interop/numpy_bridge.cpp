// What numpy_round_trip.py calls. Here dlpack.h, if there is one, comes before berth.
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#include <berth/backends/cpu.hpp>
#include <berth/interop/dlpack.hpp>

#include <cstdio>

namespace {

using host = berth::affinity<0, berth::cpu>;
using input = berth::strided_view<const float, host, 2>;
using output = berth::strided_view<float, host, 2>;

constexpr auto scale_body = [](auto k, auto from, auto to) {
  const auto row = k.index(berth::axis<0>);
  const auto column = k.index(berth::axis<1>);
  to(row, column) = 2.F * from(row, column);
};
constexpr berth::kernel scale{"scale", scale_body};

template <class View>
View take(const berth::executor<host>& ex, void* tensor, bool is_versioned) {
  if (is_versioned)
    return berth::from_dlpack<View>(ex, static_cast<DLManagedTensorVersioned*>(tensor));
  return berth::from_dlpack<View>(ex, static_cast<DLManagedTensor*>(tensor));
}

template <class View>
void* give(const View& elements, bool is_versioned) {
  if (is_versioned) return berth::to_dlpack(elements).release();
  return berth::to_legacy_dlpack(elements).release();
}

}  // namespace

/// Gives a tensor, or else null and a message of at most 512 bytes.
extern "C" void* through_berth(void* tensor, bool is_versioned, char job, char* message) try {
  const berth::executor<host> ex{"cpu"};
  switch (job) {
    case 'c': {
      const auto x = take<input>(ex, tensor, is_versioned);
      berth::buffer<float, host, 2> doubled{ex, x.extent()};
      ex.launch(scale, x.extent(), x, output{doubled});
      return give(output{doubled}, is_versioned);
    }
    case 'w': {
      const auto x = take<output>(ex, tensor, is_versioned);
      ex.launch(scale, x.extent(), input{x}, x);
      return give(x.transpose(), is_versioned);
    }
    case 'r': return berth::to_dlpack(take<input>(ex, tensor, is_versioned)).release();
    default:
      return give(take<berth::view<berth::half, host>>(ex, tensor, is_versioned), is_versioned);
  }
} catch (const berth::error& refusal) {
  std::snprintf(message, 512, "%s", refusal.what());
  return nullptr;
}
