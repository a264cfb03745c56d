// The launches that carry out a gather or an operation along an axis, as plain data. Eager calls
// and programs both follow them, so their bits agree. No choice made here changes a bit.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/ops/shape_rules.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace berth::detail {

/// A strand is the elements that go to one accumulator of a sum.
inline constexpr int strand_count = block_accumulators;
inline constexpr std::int64_t scan_block = 256;

/// With its operation, this names a kernel.
enum class axis_form : std::uint8_t { rows, columns, strands };

constexpr bool has_form(ops::operation op, axis_form form) {
  if (form == axis_form::strands) return is_reduction(op) && !gives_index(op);
  return form == axis_form::rows || op != ops::operation::layer_norm;
}

/// Whether the operation's row kernel is a group kernel.
constexpr bool has_row_groups(ops::operation op) {
  return op != ops::operation::gather && op != ops::operation::scan;
}

constexpr reduction reduction_for(ops::operation op) {
  using enum ops::operation;
  if (op == reduce_min || op == argmin) return reduction::minimum;
  return op == reduce_max || op == argmax ? reduction::maximum : reduction::sum;
}

enum class planned_role : std::uint8_t { input, scratch, result, bits, size };

template <class Size>
struct planned_argument {
  planned_role role = planned_role::bits;
  std::size_t index = 0;  ///< Among the inputs or the scratch tensors.

  // How the kernel sees a tensor, from its first element on.
  std::vector<Size> extents{};
  std::vector<Size> strides{};

  std::uint64_t bits = 0;  ///< A scalar of the parameter's type.
  Size size{};             ///< An int64 scalar.
};

/// `size` over `step`, rounded up.
template <class Size>
struct planned_axis {
  Size size;
  std::int64_t step = 1;
};

template <class Size>
struct planned_launch {
  axis_form form;
  std::vector<planned_axis<Size>> range;
  std::vector<planned_argument<Size>> arguments;
};

/// An unknown of a program that the plan has made up, and what it stands for.
template <class Size>
struct planned_quotient {
  Size unknown;
  planned_axis<Size> value;
};

/// All tensors are contiguous, and neither the result nor a scratch tensor overlaps another.
template <class Size>
struct axis_plan {
  std::vector<Size>
      scratch;  ///< The number of elements in each, which have the first input's type.
  std::vector<planned_launch<Size>> launches;
  std::vector<planned_quotient<Size>> quotients;
};

template <class Size>
class axis_planner {
public:
  using argument = planned_argument<Size>;

  axis_planner(ops::operation op, scalar_type type, const std::vector<Size>& shape, int along,
               bool is_for_host)
      : op_(op),
        type_(type),
        is_for_host_(is_for_host),
        length_(shape[static_cast<std::size_t>(along)]) {
    int axis = 0;
    for (const Size& size : shape) {
      if (axis < along) outer_ = outer_ * size;
      if (axis++ > along) inner_ = inner_ * size;
    }
    is_rows_ = inner_ == Size{1};
    // Most of a GPU's group would idle in a short row, so each of those is given to one item.
    constexpr std::int64_t longest_short = 16;
    const bool may_turn = !is_for_host && has_row_groups(op) && has_form(op, axis_form::columns);
    is_turned_ = is_rows_ && may_turn && most_of(length_) <= longest_short;
    if (is_turned_) {
      is_rows_ = false;
      std::swap(outer_, inner_);
    }
  }

  axis_plan<Size> take() { return std::move(plan_); }

  /// Each level leaves one element for each block of the one before.
  void reduce() {
    argument from = seen(planned_role::input, length_);
    for (std::int64_t span = 1;; span *= block_items) {
      const std::int64_t count = divide_up(most_of(length_), span);
      const bool is_last = count <= block_items;
      const Size blocks = is_last ? Size{1} : blocks_of(span * block_items);
      const planned_axis<Size> live =
          is_last ? planned_axis<Size>{1} : planned_axis<Size>{length_, span * block_items};
      const argument to = is_last ? seen(planned_role::result, 1) : scratch(blocks);
      if (is_rows_) {
        add(axis_form::rows, {{outer_}, live}, {identity(), size(length_), size(span), from, to});
      } else {
        if (span > 1 || count > strand_count) {
          const argument strands = scratch(blocks * strand_count);
          add(axis_form::strands, {{outer_}, live, {strand_count}, {inner_}},
              {identity(), size(length_), size(span), from, strands});
          from = strands;
        }
        add(axis_form::columns, {{outer_}, live, {inner_}}, {identity(), from, to});
      }
      if (is_last) return;
      from = to;
    }
  }

  void locate() {
    const argument to =
        is_rows_ ? packed(planned_role::result, 0, {outer_}) : seen(planned_role::result, 1);
    add_for_each_line({identity(), seen(planned_role::input, length_), to});
  }

  void softmax() {
    add_for_each_line({seen(planned_role::input, length_), seen(planned_role::result, length_)});
  }

  void layer_norm(double epsilon) {
    const bool is_single = type_ == scalar_type::float32;
    add_for_each_line(
        {bits(is_single ? to_bits(convert<float>(epsilon)) : to_bits(epsilon)),
         seen(planned_role::input, length_), packed(planned_role::input, 1, {length_}),
         packed(planned_role::input, 2, {length_}), seen(planned_role::result, length_)});
  }

  /// With enough lines to keep the device busy, an item takes all of one, and reads it only once.
  void scan() {
    const argument from = seen(planned_role::input, length_);
    const argument to = seen(planned_role::result, length_);
    const std::int64_t enough_lines = is_for_host_ ? 16 : 16'384;
    const bool has_enough = most_of(outer_ * inner_) >= enough_lines;
    scan(from, to, 1, has_enough ? scan_block * scan_block : scan_block);
  }

  void gather(const Size& count) {
    add_across({count},
               {bits(0), seen(planned_role::input, length_),
                packed(planned_role::input, 1, {count}), seen(planned_role::result, count)});
  }

private:
  static argument bits(std::uint64_t word) { return {.bits = word}; }
  static argument size(const Size& value) { return {.role = planned_role::size, .size = value}; }

  static argument packed(planned_role role, std::size_t index, std::vector<Size> extents) {
    std::vector<Size> strides(extents.size(), Size{1});
    for (std::size_t axis = extents.size(); --axis > 0;) {
      strides[axis - 1] = strides[axis] * extents[axis];
    }
    return {role, index, std::move(extents), std::move(strides)};
  }

  /// A tensor whose size along the axis is `length`.
  [[nodiscard]] argument seen(planned_role role, const Size& length, std::size_t index = 0) const {
    if (is_turned_) return {role, index, {outer_, length, inner_}, {Size{1}, Size{1}, length}};
    if (is_rows_) return packed(role, index, {outer_, length});
    return packed(role, index, {outer_, length, inner_});
  }

  /// How many runs of `step` elements cover the axis. By the length's bound, a program's short axis
  /// would take the scratch memory of its longest.
  Size blocks_of(std::int64_t step) {
    const std::int64_t most = divide_up(most_of(length_), step);
    if constexpr (!integer<Size>) {
      if (!length_.is_fixed()) {
        Size count{text({"ceil((", length_.to_string(), ")/", step, ")"}), most};
        plan_.quotients.push_back({count, {length_, step}});
        return count;
      }
    }
    return most;
  }

  argument scratch(const Size& length) {
    plan_.scratch.push_back(outer_ * length * inner_);
    return seen(planned_role::scratch, length, plan_.scratch.size() - 1);
  }

  [[nodiscard]] argument identity() const {
    return visit_type(type_, [this]<class T>(T) {
      if constexpr (storage_only<T>) {
        return bits(0);
      } else {
        return bits(to_bits(identity_of<T>(reduction_for(op_))));
      }
    });
  }

  void add(axis_form form, std::vector<planned_axis<Size>> range, std::vector<argument> arguments) {
    plan_.launches.push_back({form, std::move(range), std::move(arguments)});
  }

  void add_for_each_line(std::vector<argument> arguments) {
    if (is_rows_) return add(axis_form::rows, {{outer_}}, std::move(arguments));
    add_across({1}, std::move(arguments));
  }

  void add_across(const planned_axis<Size>& middle, std::vector<argument> arguments) {
    if (is_rows_) return add(axis_form::rows, {{outer_}, middle}, std::move(arguments));
    add(axis_form::columns, {{outer_}, middle, {inner_}}, std::move(arguments));
  }

  /// What the blocks carry is the scan of their totals. One item may take `longest` elements.
  void scan(const argument& from, const argument& to, std::int64_t span, std::int64_t longest) {
    const std::int64_t count = divide_up(most_of(length_), span);
    const auto launch = [&](std::int64_t each, const argument& carried, const argument& out) {
      std::vector arguments{identity(), size(length_), size(span), size(each), from, carried, out};
      if (count <= longest) return add_across({1}, std::move(arguments));
      const std::int64_t step = span * scan_block;
      if (!is_rows_) return add_across({length_, step}, std::move(arguments));
      add(axis_form::rows, {{outer_ * (length_ + Size{step - 1}), step}, {1}},
          std::move(arguments));
    };
    if (count <= longest) return launch(divide_up(count, scan_block), from, to);
    const Size blocks = blocks_of(span * scan_block);
    const argument totals = scratch(blocks);
    const argument carried = scratch(blocks);
    launch(0, from, totals);
    scan(totals, carried, span * scan_block, scan_block);
    launch(1, carried, to);
  }

  ops::operation op_;
  scalar_type type_;
  bool is_for_host_;
  Size outer_{1};
  Size length_;
  Size inner_{1};
  bool is_rows_ = false;
  bool is_turned_ = false;
  axis_plan<Size> plan_;
};

/// For `gather`, and from `reduce_sum` to `layer_norm`. `type` is the first operand's, and `shapes`
/// have passed `result_shape`.
template <class Size>
axis_plan<Size> plan_along_axis(ops::operation op, const ops::options& options, scalar_type type,
                                std::span<const std::vector<Size>> shapes,
                                bool is_for_host = false) {
  using ops::operation;
  const int last = static_cast<int>(shapes[0].size()) - 1;
  axis_planner<Size> planner{op, type, shapes[0], op == operation::layer_norm ? last : options.axis,
                             is_for_host};
  if (op == operation::gather) {
    Size count{1};
    for (const Size& size : shapes[1]) {
      count = count * size;
    }
    planner.gather(count);
  } else if (op == operation::scan) {
    planner.scan();
  } else if (op == operation::softmax) {
    planner.softmax();
  } else if (op == operation::layer_norm) {
    planner.layer_norm(options.epsilon);
  } else if (gives_index(op)) {
    planner.locate();
  } else {
    planner.reduce();
  }
  return planner.take();
}

}  // namespace berth::detail
