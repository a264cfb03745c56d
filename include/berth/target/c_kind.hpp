// The code generator that writes freestanding C11, and builds it with any C compiler.
#pragma once

#include <berth/core/error.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/target/c/compiler.hpp>
#include <berth/target/c/emit.hpp>
#include <berth/target/c_entry.hpp>
#include <berth/target/kinds.hpp>

namespace berth {

template <>
struct kind_traits<kinds::c> {
  /// Throws unless the module has exactly one function, and if the compiler fails.
  BERTH_DETAIL_COLD static artifact compile(const ir::module& code, const target& device) {
    if (code.functions.size() != 1) {
      detail::fail(
          errc::invalid_argument,
          {"the c kind compiles a module of one function, but this has ", code.functions.size()});
    }
    const ir::function kernel = ir::lower_groups(code.functions.front());
    const detail::c_compiler compiler{device, kernel.fast_math};
    artifact made;
    made.source = detail::c_emitter{kernel}.emit();
    made.entry = detail::c_entry_name(kernel);
    made.options = compiler.options();
    made.binary = compiler.build(made.source);
    return made;
  }
};

}  // namespace berth
