// Compares a declaration of ours with a vendor's.
#pragma once

#include <type_traits>

namespace test {

template <class T>
concept is_enumeration = std::is_enum_v<T> && sizeof(T) == sizeof(int);

/// An enumeration of C is passed as an int.
template <class T>
using as_passed = std::conditional_t<is_enumeration<T>, int, T>;

template <class Ours, class Theirs>
inline constexpr bool same_call = false;

template <class Ours, class Result, class... Parameters>
inline constexpr bool same_call<Ours, Result(Parameters...)> =
    std::is_same_v<std::remove_pointer_t<Ours>, as_passed<Result>(as_passed<Parameters>...)>;

}  // namespace test
