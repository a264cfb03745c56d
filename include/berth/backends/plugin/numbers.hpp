// The numbers that the plug-in ABI gives to enumerators. Each is a place in one of these tables, so
// the enums may change freely. A table may only grow at its end.
#pragma once

#include <berth/core/error.hpp>
#include <berth/ir/function.hpp>
#include <berth/runtime/command.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail::abi {

inline constexpr errc error_codes[] = {
    errc::device_failed,      errc::device_lost,    errc::invalid_argument,
    errc::no_device,          errc::unsupported,    errc::out_of_memory,
    errc::invalid_kernel,     errc::compile_failed, errc::out_of_bounds,
    errc::uninitialized_read, errc::race,           errc::trace_mismatch,
    errc::wrong_result,       errc::bad_file,       errc::io_failed};

inline constexpr command_type command_types[] = {command_type::launch, command_type::fill,
                                                 command_type::upload, command_type::download,
                                                 command_type::copy};

inline constexpr scalar_type scalar_types[] = {
    scalar_type::boolean, scalar_type::int8,  scalar_type::int16,    scalar_type::int32,
    scalar_type::int64,   scalar_type::uint8, scalar_type::uint16,   scalar_type::uint32,
    scalar_type::uint64,  scalar_type::half,  scalar_type::bfloat16, scalar_type::float32,
    scalar_type::float64};

inline constexpr ir::atomic_kind atomic_kinds[] = {
    ir::atomic_kind::add, ir::atomic_kind::minimum, ir::atomic_kind::maximum,
    ir::atomic_kind::exchange, ir::atomic_kind::compare_exchange};

inline constexpr ir::reduction_kind reduction_kinds[] = {
    ir::reduction_kind::sum, ir::reduction_kind::minimum, ir::reduction_kind::maximum,
    ir::reduction_kind::argmin, ir::reduction_kind::argmax};

inline constexpr ir::opcode opcodes[] = {
    ir::opcode::constant,    ir::opcode::scalar,     ir::opcode::index,       ir::opcode::extent,
    ir::opcode::negate,      ir::opcode::invert,     ir::opcode::absolute,    ir::opcode::floor,
    ir::opcode::ceil,        ir::opcode::rint,       ir::opcode::sqrt,        ir::opcode::add,
    ir::opcode::subtract,    ir::opcode::multiply,   ir::opcode::divide,      ir::opcode::remainder,
    ir::opcode::minimum,     ir::opcode::maximum,    ir::opcode::bit_and,     ir::opcode::bit_or,
    ir::opcode::bit_xor,     ir::opcode::shift_left, ir::opcode::shift_right, ir::opcode::equal,
    ir::opcode::not_equal,   ir::opcode::less,       ir::opcode::less_equal,  ir::opcode::fma,
    ir::opcode::select,      ir::opcode::convert,    ir::opcode::reinterpret, ir::opcode::load,
    ir::opcode::load_or,     ir::opcode::get,        ir::opcode::store,       ir::opcode::atomic,
    ir::opcode::variable,    ir::opcode::set,        ir::opcode::print,       ir::opcode::yield,
    ir::opcode::when,        ir::opcode::otherwise,  ir::opcode::loop,        ir::opcode::repeat,
    ir::opcode::exit_unless, ir::opcode::end};

/// Throws if the table lacks it. `what` names the enum in the error.
template <class Enum, std::size_t Count>
std::uint32_t number_in(const Enum (&table)[Count], Enum wanted, const char* what) {
  for (std::uint32_t number = 0; number < Count; ++number) {
    if (table[number] == wanted) return number;
  }
  fail(errc::unsupported, {"it needs ", what, " that cannot be passed to a plug-in"});
}

/// Throws if the table is too short, which means that the other side is newer or broken.
template <class Enum, std::size_t Count>
Enum numbered(const Enum (&table)[Count], std::uint32_t number, const char* what) {
  if (number < Count) return table[number];
  fail(errc::unsupported,
       {number, " is unknown as ", what,
        " in the plug-in ABI. Build the program and the plug-in with one version of berth"});
}

}  // namespace berth::detail::abi
