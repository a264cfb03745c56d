// Versions, errors, element types, ranges and URIs.
#pragma once

#include <berth/berth.hpp>
#include <berth/version.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "api/pins.hpp"

namespace pins::core {

static_assert(berth::version == BERTH_VERSION && BERTH_VERSION >= 10000);
static_assert(BERTH_VERSION / 10000 == BERTH_VERSION_MAJOR &&
              BERTH_VERSION % 10000 - BERTH_VERSION_PATCH == BERTH_VERSION_MINOR * 100);

inline void errors() {
  using enum berth::errc;
  for (const berth::errc code :
       {invalid_argument, no_device, unsupported, out_of_memory, invalid_kernel, compile_failed,
        out_of_bounds, uninitialized_read, race, trace_mismatch, wrong_result, device_failed,
        device_lost, bad_file, io_failed}) {
    const berth::error thrown{code, "why"};
    returns<berth::errc>(thrown.code());
  }
  static_assert(std::derived_from<berth::error, std::runtime_error>);
}

inline void elements() {
  using type = berth::scalar_type;
  for (const type each :
       {type::boolean, type::int8, type::int16, type::int32, type::int64, type::uint8, type::uint16,
        type::uint32, type::uint64, type::half, type::bfloat16, type::float32, type::float64}) {
    returns<std::size_t>(berth::size_of(each));
    returns<std::string_view>(berth::name_of(each));
  }
  static_assert(berth::scalar_type_of<float> == type::float32);
  static_assert(berth::Scalar<berth::half> && !berth::Scalar<berth::located<float>>);
  static_assert(berth::Element<const berth::located<float>> && !berth::Element<std::string>);
  static_assert(sizeof(berth::half) == 2 && sizeof(berth::bfloat16) == 2);
  returns<std::uint16_t>(berth::half{}.bits);
  returns<std::uint16_t>(berth::bfloat16{}.bits);

  const berth::located<float> least{.value = 1, .index = 2};
  const auto [value, index] = least;
  returns<float>(value);
  returns<std::int64_t>(index);
}

inline void ranges(std::size_t rows, short columns) {
  const berth::extent sizes{rows, columns};
  returns<berth::extent<2>>(sizes);
  returns<std::int64_t>(sizes[0]);
  returns<std::int64_t>(sizes.size());
  returns<std::array<std::int64_t, 2>>(sizes.sizes());
  returns<bool>(berth::extent<2>{sizes.sizes()} == berth::extent<2>{});
  static_assert(berth::extent<berth::max_rank>::rank == 4 && berth::box<3>::rank == 3);
  static_assert(!std::is_convertible_v<int, berth::extent<1>>);

  const berth::box interior{berth::origin{1, -1}, sizes};
  const berth::box<2> whole = sizes;
  returns<berth::origin<2>>(interior.origin());
  returns<std::int64_t>(interior.origin()[1]);
  returns<berth::extent<2>>(whole.extent());
  returns<berth::axis_t<1>>(berth::axis<1>);
}

static_assert(berth::Affinity<host> && !berth::Affinity<berth::cpu>);
static_assert(berth::affinity<berth::dynamic, berth::cpu>::ordinal == berth::dynamic);
static_assert(std::same_as<host::backend, berth::cpu>);

inline void uris(std::string_view words) {
  const berth::device_uri uri{words};
  returns<std::string>(uri.backend());
  returns<std::string>(uri.path());
  returns<std::string>(uri.query());
  returns<std::int64_t>(uri.index());
  returns<std::optional<std::string_view>>(uri.option("kind"));
  returns<std::optional<std::int64_t>>(uri.number("threads", 1, 8));
  returns<std::optional<bool>>(uri.flag("inline"));
  returns<bool>(uri == berth::device_uri{uri.to_string()});
}

}  // namespace pins::core
