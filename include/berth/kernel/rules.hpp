// The mistakes that a kernel can make at compile time, each with its sentence.
//
// A kernel is instantiated once for each set of values. These classes do not depend on the set, so
// the compiler reports a mistake once.
#pragma once

namespace berth::detail {

/// False, but not before `T` is known.
template <class... T>
inline constexpr bool never = false;

namespace rules {

/// Making the rule's object is the check.
template <class Rule>
constexpr void enforce(Rule) {}

template <bool Holds>
struct no_capture {
  static_assert(Holds,
                "berth: a kernel cannot capture. Write [] and pass what it needs as arguments of "
                "the launch.");
};

template <bool Holds>
struct arguments_match {
  static_assert(Holds,
                "berth: these arguments do not match the kernel's parameters. A kernel takes auto "
                "k, and then one auto parameter for each argument.");
};

template <bool Holds>
struct immutable {
  static_assert(Holds,
                "berth: a kernel's values cannot be assigned to. Make a variable with "
                "k.var(initial), or store with x[i] = value.");
};

template <bool Holds>
struct mutable_variable {
  static_assert(Holds,
                "berth: this variable is const here. Capture it by reference, with [&], to assign "
                "to it.");
};

template <bool Holds>
struct no_branch {
  static_assert(Holds,
                "berth: if, while and ?: cannot test a kernel's value. Use k.when, k.loop, "
                "k.loop_while or berth::select.");
};

template <bool Holds>
struct no_conversion {
  static_assert(Holds,
                "berth: a kernel's value cannot become a C++ number. Hold it in auto, add up in "
                "k.var(initial), "
                "and convert with berth::cast<T>(value).");
};

template <bool Holds>
struct no_short_circuit {
  static_assert(Holds,
                "berth: && and || cannot short-circuit on a kernel's values. Use & and |, or "
                "k.when where the right side needs a guard.");
};

template <bool Holds>
struct writable {
  static_assert(Holds,
                "berth: this kernel stores to a const buffer. Pass a buffer or a view that is not "
                "const.");
};

template <bool Holds, class From, class To>
struct no_mix {
  static_assert(Holds,
                "berth: these types do not mix, since nothing is promoted or narrowed in a kernel. "
                "Convert one with berth::cast<T>(value).");
};

template <bool Holds, class T>
struct has_operation {
  static_assert(Holds,
                "berth: this operation does not exist for this type. Convert the value with "
                "berth::cast<T> first: bool has only logic, half and bfloat16 are only stored, bit "
                "operations and % need integers, and math functions need float or double.");
};

template <bool Holds>
struct storage_from_float {
  static_assert(Holds,
                "berth: only a float converts to half or bfloat16. Use berth::cast<float> first.");
};

template <bool Holds>
struct same_size {
  static_assert(Holds,
                "berth: bit_cast needs two types of one size, and cannot give a bool. Use "
                "berth::cast<T> to convert by value.");
};

template <bool Holds>
struct boolean_condition {
  static_assert(Holds, "berth: a condition must be a bool. Compare the value, as in x != 0.");
};

template <bool Holds>
struct integer_index {
  static_assert(Holds,
                "berth: an index or a loop bound must be an integer. Convert it with "
                "berth::cast<std::int64_t>(value).");
};

template <bool Holds>
struct index_per_axis {
  static_assert(Holds,
                "berth: a buffer takes one index for each axis: x[i] at rank 1, x(row, col) at "
                "rank 2, and so on.");
};

template <bool Holds>
struct launch_has_axis {
  static_assert(Holds,
                "berth: k.index() needs a launch of rank 1, and k.index(berth::axis<N>) one of "
                "rank above N. k.indices() gives them all.");
};

template <bool Holds>
struct takes_counter {
  static_assert(Holds, "berth: the body of k.loop takes the counter as auto: [&](auto j) { ... }.");
};

template <bool Holds>
struct condition_is_lambda {
  static_assert(Holds,
                "berth: k.loop_while tests its condition anew in each round, so give it as a "
                "lambda: [&] { return condition; }.");
};

template <bool Holds>
struct atomic_target {
  static_assert(Holds,
                "berth: an atomic operation needs a buffer's element of 32 or 64 bits, as in "
                "k.atomic_add(bins[j], 1).");
};

template <bool Holds>
struct field_named_at_once {
  static_assert(Holds,
                "berth: a struct element is no value that can be kept. Name the field where you "
                "index, as in p[i][&particle::x].");
};

template <bool Holds>
struct plain_field {
  static_assert(Holds,
                "berth: a kernel can use fields that are numbers, enums, structs or arrays of "
                "them, and indexes such an array by a C++ integer.");
};

template <bool Holds>
struct returns_results {
  static_assert(Holds,
                "berth: the kernel of a reduction returns a value, or a std::tuple with one value "
                "for each operation.");
};

}  // namespace rules
}  // namespace berth::detail
