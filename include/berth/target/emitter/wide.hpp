// Lets one thread run several neighbouring items, and move their elements with one wide access.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/expressions.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail {

/// A contiguous view that each item touches at its own indices only, and unconditionally.
struct streamed_view {
  int parameter = -1;
  ir::value_id first_access = -1;
  ir::value_id last_store = -1;
  bool is_loaded = false;  ///< Before any store.
};

/// Which views of a kernel take wide accesses, and how many items one of these serves.
class wide_plan {
public:
  BERTH_DETAIL_COLD explicit wide_plan(const ir::function& kernel) : kernel_(kernel) {
    if (!find_views()) views_.clear();
    std::int64_t largest = 0;
    for (const streamed_view& view : views_) {
      const std::int64_t size = described(view).element_size;
      if (size > largest) largest = size;
    }
    width_ = views_.empty() ? 1 : access_bytes / largest;
    while (width_ > 1 && width_ * static_cast<std::int64_t>(kernel.body.size()) > most_unrolled) {
      width_ /= 2;
    }
  }

  /// A power of two. 1 if the kernel gains nothing.
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] const list<streamed_view>& views() const { return views_; }

  [[nodiscard]] const ir::parameter& described(const streamed_view& view) const {
    return kernel_.parameters[static_cast<std::size_t>(view.parameter)];
  }

  /// Whether the kernel reads `reader` after it has written `written`. If the two are one view,
  /// then the load cannot be moved to the front.
  [[nodiscard]] BERTH_DETAIL_COLD bool reads_after(const streamed_view& reader,
                                                   const streamed_view& written) const {
    bool is_written = false;
    for (const ir::instruction& step : kernel_.body) {
      is_written |= step.code == ir::opcode::store && step.parameter == written.parameter;
      if (is_written && step.code == ir::opcode::load && step.parameter == reader.parameter)
        return true;
    }
    return false;
  }

  /// The kernel with no access to these views. A view's element arrives as the bits in its word
  /// `scalar`, and leaves as the value of its last store.
  [[nodiscard]] BERTH_DETAIL_COLD ir::function without_accesses() const {
    ir::function rest = kernel_;
    for (const streamed_view& view : views_) {
      ir::value_id stored = -1;
      for (ir::instruction& step : rest.body) {
        if (!ir::touches_view(step.code) || step.parameter != view.parameter) continue;
        if (step.code == ir::opcode::store) {
          stored = step.operand[step.operand_count - 1];
          step = {ir::opcode::variable, step.type, 0, 1, -1, 0, {stored}};
        } else if (stored >= 0) {
          step = {ir::opcode::reinterpret, step.type, 0, 1, -1, 0, {stored}};
        } else {
          step = {ir::opcode::scalar, step.type, 0, 0, view.parameter, 0, {}};
        }
      }
    }
    return rest;
  }

private:
  static constexpr std::int64_t access_bytes = 16;
  static constexpr std::int64_t most_unrolled = 2048;

  /// How a value changes from one item to its neighbour along the last axis.
  enum class change : std::uint8_t { none, with_index, with_data };

  /// False if the kernel does better with one item for each thread. That is so if it has loops, or
  /// an access that neighbouring threads now make side by side and would then make with gaps.
  BERTH_DETAIL_COLD bool find_views() {
    list<change> changes(kernel_.body.size());
    list<bool> is_otherwise_used(kernel_.parameters.size());
    int depth = 0;
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      const ir::instruction& step = kernel_[id];
      if (step.code == ir::opcode::loop || step.code == ir::opcode::repeat) return false;
      depth += (step.code == ir::opcode::when ? 1 : 0) - (step.code == ir::opcode::end ? 1 : 0);
      const bool is_access = ir::touches_view(step.code);
      change most = is_last_index(step) ? change::with_index : change::none;
      for (int i = 0; i < (is_access ? kernel_.parameter_of(step).rank : step.operand_count); ++i) {
        const change operand = changes[static_cast<std::size_t>(step.operand[i])];
        if (operand > most) most = operand;
      }
      const bool is_data = (is_access && most != change::none) || step.code == ir::opcode::get;
      changes[static_cast<std::size_t>(id)] = is_data ? change::with_data : most;
      if (!is_access) continue;
      if (most != change::with_index) {
        is_otherwise_used[static_cast<std::size_t>(step.parameter)] = true;
      } else if (depth > 0 || !is_streaming(step) || !add_access(id)) {
        return false;
      }
    }
    for (const streamed_view& view : views_) {
      if (is_otherwise_used[static_cast<std::size_t>(view.parameter)]) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_last_index(const ir::instruction& step) const {
    return step.code == ir::opcode::index && static_cast<int>(step.immediate) == kernel_.rank - 1;
  }

  [[nodiscard]] BERTH_DETAIL_COLD bool is_streaming(const ir::instruction& step) const {
    const ir::parameter& view = kernel_.parameter_of(step);
    if (step.code != ir::opcode::load && step.code != ir::opcode::store) return false;
    if (view.is_strided || view.element_size != static_cast<std::int64_t>(size_of(step.type)))
      return false;
    for (int axis = 0; axis < view.rank; ++axis) {
      const ir::instruction& index = kernel_[step.operand[axis]];
      if (index.code != ir::opcode::index) return false;
      if (is_last_index(index) != (axis == view.rank - 1)) return false;
    }
    return true;
  }

  /// False if the view is also touched at other indices, or as another type.
  BERTH_DETAIL_COLD bool add_access(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    streamed_view* view = nullptr;
    for (streamed_view& known : views_) {
      if (known.parameter == step.parameter) view = &known;
    }
    if (view == nullptr) {
      views_.push_back({step.parameter, id, -1, step.code == ir::opcode::load});
      view = &views_.back();
    }
    if (step.code == ir::opcode::store) view->last_store = id;
    const ir::instruction& first = kernel_[view->first_access];
    for (int axis = 0; axis < described(*view).rank; ++axis) {
      if (kernel_[first.operand[axis]].immediate != kernel_[step.operand[axis]].immediate)
        return false;
    }
    return first.type == step.type;
  }

  const ir::function& kernel_;
  list<streamed_view> views_;
  std::int64_t width_ = 1;
};

/// Writes the wide accesses of the items that begin at at0, at1, ... from the range's origin. The
/// source defines `berth_wide<T, N>`, an aligned struct with the array `part`.
class wide_emitter {
public:
  wide_emitter(const ir::function& kernel, const wide_plan& plan, const dialect& language,
               source_writer& out)
      : kernel_(kernel), plan_(plan), language_(language), spell_(language), out_(out) {}

  /// Whether this launch allows them wherever the last `at` is a multiple of the width.
  [[nodiscard]] BERTH_DETAIL_COLD std::string condition() const {
    std::string all;
    const auto require = [&all](text_pieces part) { append_listed(all, part, "\n      && "); };
    for (const streamed_view& view : plan_.views()) {
      const ir::parameter& described = plan_.described(view);
      require({"(", spell_.cast(scalar_type::uint64, start(view)), " + ",
               spell_.cast(scalar_type::uint64, "origin"), kernel_.rank - 1, " * ",
               described.element_size, ") % ", described.element_size * plan_.width(), " == 0"});
      if (described.rank > 1) {
        require({extent(view, described.rank - 1), " % ", plan_.width(), " == 0"});
      }
      for (const streamed_view& other : plan_.views()) {
        if (&other == &view || !plan_.reads_after(view, other)) continue;
        require({start(view), " != ", start(other)});
      }
    }
    return all;
  }

  BERTH_DETAIL_COLD void load() const {
    for (const streamed_view& view : plan_.views()) {
      const std::string value = view.is_loaded ? text({" = ", object(view)}) : "";
      out_.line({type(view), " ", held(view), value, ";"});
    }
  }

  // These two stand around the item that the generated variable `part` counts.
  BERTH_DETAIL_COLD void unpack() const {
    for (const streamed_view& view : plan_.views()) {
      if (!view.is_loaded) continue;
      out_.line({"const ", language_.type(word(view)), " ",
                 entry_word{entry_word::role::scalar, view.parameter}.name(), " = ", held(view),
                 ".part[part];"});
    }
  }

  BERTH_DETAIL_COLD void pack() const {
    for (const streamed_view& view : plan_.views()) {
      if (view.last_store < 0) continue;
      out_.line({held(view), ".part[part] = ",
                 spell_.bits_of(kernel_[view.last_store].type, value_name(view.last_store)), ";"});
    }
  }

  /// In the kernel's order, since two of the views may be one.
  BERTH_DETAIL_COLD void store() const {
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      for (const streamed_view& view : plan_.views()) {
        if (view.last_store == id) out_.line({object(view), " = ", held(view), ";"});
      }
    }
  }

private:
  static std::string held(const streamed_view& view) { return text({"held", view.parameter}); }

  static std::string extent(const streamed_view& view, int axis) {
    return entry_word{entry_word::role::extent, view.parameter, axis}.name();
  }

  BERTH_DETAIL_COLD static std::string start(const streamed_view& view) {
    return text({"(", entry_word{entry_word::role::memory, view.parameter}.name(), " + ",
                 entry_word{entry_word::role::offset, view.parameter}.name(), ")"});
  }

  [[nodiscard]] scalar_type word(const streamed_view& view) const {
    return unsigned_type(static_cast<std::size_t>(plan_.described(view).element_size));
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string type(const streamed_view& view) const {
    return text({"berth_wide<", language_.type(word(view)), ", ", plan_.width(), ">"});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string object(const streamed_view& view) const {
    const ir::parameter& described = plan_.described(view);
    std::string position;
    for (int axis = 0; axis < described.rank; ++axis) {
      const std::uint64_t along = kernel_[kernel_[view.first_access].operand[axis]].immediate;
      if (axis > 0) position = text({"(", position, ") * ", extent(view, axis), " + "});
      append(position, {"origin", along, " + at", along});
    }
    return text({"*(", type(view), "*)(", start(view), " + (", position, ") * ",
                 described.element_size, ")"});
  }

  const ir::function& kernel_;
  const wide_plan& plan_;
  const dialect& language_;
  expressions spell_;
  source_writer& out_;
};

}  // namespace berth::detail
