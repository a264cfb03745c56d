// expect: berth: this kind's kind_traits have no compile
#include <berth/berth.hpp>
// The precompiled header counts only if it comes first.
#include <berth/program/backend/generator.hpp>

struct rewriter {
  static constexpr std::string_view name = "rewriter";
#ifdef BERTH_TEST_CORRECTED
  static constexpr bool is_external = true;
#endif
};

template <>
struct berth::kind_traits<rewriter> {
  static void lower_function(graph::function&) {}
};

// What berth::compile<rewriter> does, without the time that the rest of it takes.
const auto hooks = berth::detail::compiled::generator_of<rewriter>();
