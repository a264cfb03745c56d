// Seeded matrix products of every type and layout, and what plain loops make of them.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/ops/matmul/shape.hpp>
#include <berth/ops/op_traits.hpp>
#include <berth/runtime/buffer.hpp>

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <string>
#include <vector>

namespace berth::detail::conformance {

/// Each view lies in a block of other numbers, which must stay as they are.
class product_trial {
public:
  /// Submits the product, or returns false if it does not take the case.
  using submitter = std::function<bool(const op_case&, const std::array<region, 3>&)>;

  /// `most_work` bounds the number of multiplications.
  product_trial(std::uint64_t seed, std::int64_t most_work) : seed_(seed), state_(seed) {
    choose_types();
    options_.exact = below(4) == 0;
    constexpr std::int64_t sizes[] = {1,  1,  1,  2,  3,  4,   5,   6,   7,    12,   13,
                                      16, 17, 33, 64, 65, 130, 300, 401, 1100, 3500, 12000};
    std::int64_t n[5]{};
    do {
      for (int axis = 0; axis < 5; ++axis) {
        n[axis] = axis >= 2 ? sizes[below(std::size(sizes))] : sizes[below(2) * below(9)];
      }
    } while (n[0] * n[1] * n[2] * n[3] * n[4] > most_work);
    arrange(operands_[0], {n[0], n[1], n[2], n[4]}, true);
    arrange(operands_[1], {n[0], n[1], n[4], n[3]}, true);
    arrange(operands_[2], {n[0], n[1], n[2], n[3]}, false);
  }

  [[nodiscard]] op_case asked() const { return {ops::operation::matmul, options_, operands_}; }

  /// Returns whether the case was taken. Throws `errc::wrong_result` if it was done wrongly.
  bool run(device_state& device, const submitter& submit) {
    std::array<region, 3> blocks;
    std::array<region, 3> views;
    for (std::size_t slot = 0; slot < 3; ++slot) {
      fill_block(slot);
      const std::size_t count = bytes_[slot].size();
      blocks[slot] = make_region(device, packed_layout(extent{count}, 1));
      submit_write(bytes_[slot].data(), count, blocks[slot]);
      views[slot] = {blocks[slot].memory, operands_[slot].view};
    }
    if (!submit(asked(), views)) return false;
    std::vector<std::byte> found(bytes_[2].size());
    read_now(blocks[2], found.data(), found.size());
    compare(found);
    return true;
  }

private:
  std::size_t below(std::size_t count) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(state_ >> 33) % count;
  }

  void choose_types() {
    using enum scalar_type;
    const std::size_t sort = below(8);
    for (op_operand& each : operands_) {
      each.element = sort == 0 ? float64 : float32;
    }
    if (sort == 1) {
      const auto type = static_cast<scalar_type>(static_cast<std::size_t>(int8) + below(8));
      operands_[0].element = operands_[1].element = operands_[2].element = type;
    }
    constexpr scalar_type stored[] = {scalar_type::half, scalar_type::bfloat16, float32};
    if (sort == 2) operands_[0].element = stored[below(2)];
    if (sort == 2 || sort == 3) operands_[1].element = stored[below(3)];
  }

  /// By rows or by columns, dense or padded, now and then with gaps between all elements.
  void arrange(op_operand& operand, const per_axis& extents, bool may_repeat) {
    layout& view = operand.view;
    view = {4, static_cast<std::int64_t>(size_of(operand.element)), 0, extents, {}};
    view.offset = static_cast<std::int64_t>(below(2) * below(20)) * view.element_size;
    const std::size_t fast = below(3) == 0 ? 2 : 3;
    std::int64_t stride = below(12) == 0 ? 2 : 1;
    for (const std::size_t axis : {fast, 5 - fast, std::size_t{1}, std::size_t{0}}) {
      if (may_repeat && axis < 2 && below(3) == 0) continue;
      view.strides[axis] = stride;
      stride = stride * extents[axis] + (below(4) == 0 ? 3 : 0);
    }
  }

  void fill_block(std::size_t slot) {
    const op_operand& operand = operands_[slot];
    const std::size_t size = size_of(operand.element);
    std::vector<std::byte>& block = bytes_[slot];
    block.resize(static_cast<std::size_t>(bounds_of(operand.view).end) + below(2) * 64);
    for (std::size_t at = 0; at < block.size(); at += size) {
      const auto number = static_cast<float>(below(1 << 24)) * 0x1p-23F - 1;
      std::uint64_t bits = state_ ^ state_ >> 32;
      if (operand.element == scalar_type::float32) bits = to_bits(number);
      if (operand.element == scalar_type::float64) bits = to_bits(static_cast<double>(number) / 3);
      if (operand.element == scalar_type::half) bits = cast<half>(number).bits;
      if (operand.element == scalar_type::bfloat16) bits = cast<bfloat16>(number).bits;
      std::memcpy(&block[at], &bits, size);
    }
  }

  template <class T>
  [[nodiscard]] T number_at(const std::byte* place, scalar_type type) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, place, size_of(type));
    if constexpr (std::is_same_v<T, float>) {
      if (type == scalar_type::half) return cast<float>(from_bits<half>(bits));
      if (type == scalar_type::bfloat16) return cast<float>(from_bits<bfloat16>(bits));
    }
    return from_bits<T>(bits);
  }

  /// One matrix of the batch, with the summed axis last.
  template <class T>
  [[nodiscard]] std::vector<T> lines_of(std::size_t slot, per_axis at) const {
    const op_operand& operand = operands_[slot];
    const std::size_t summed = slot == 0 ? 3 : 2;
    std::vector<T> made;
    for (at[5 - summed] = 0; at[5 - summed] < operand.view.extents[5 - summed]; ++at[5 - summed]) {
      for (at[summed] = 0; at[summed] < operand.view.extents[summed]; ++at[summed]) {
        made.push_back(
            number_at<T>(bytes_[slot].data() + operand.view.offset_of(at), operand.element));
      }
    }
    return made;
  }

  /// Checks one element, and puts back what was in its place.
  template <class T>
  void compare_element(const T* row, const T* column, const per_axis& at,
                       std::vector<std::byte>& found) const {
    const op_operand& result = operands_[2];
    const std::int64_t depth = operands_[0].view.extents[3];
    const auto size = static_cast<std::size_t>(result.view.element_size);
    const std::int64_t offset = result.view.offset_of(at);
    const T given = number_at<T>(found.data() + offset, result.element);
    std::memcpy(found.data() + offset, bytes_[2].data() + offset, size);
    T sum = 0;
    T magnitude = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      const T product = compute<binary::multiply>(row[k], column[k]);
      sum += product;
      if constexpr (real<T>) magnitude += product < 0 ? -product : product;
    }
    if constexpr (real<T>) {
      // Both sums are within the bound of the true one.
      const T room = magnitude * static_cast<T>(depth + 1) * std::numeric_limits<T>::epsilon();
      if (options_.exact ? to_bits(given) == to_bits(sum)
                         : given - sum <= room && sum - given <= room)
        return;
    } else {
      sum &= ~T{0} >> (64 - 8 * size);
      if (given == sum) return;
    }
    refuse(text({"element ", index_text(at, 4), " is ", digits_of(given), ", but should be ",
                 digits_of(sum)}));
  }

  template <class T>
  void compare_matrix(per_axis at, std::vector<std::byte>& found) const {
    const std::vector<T> rows = lines_of<T>(0, at);
    const std::vector<T> columns = lines_of<T>(1, at);
    const std::int64_t depth = operands_[0].view.extents[3];
    for (at[2] = 0; at[2] < operands_[2].view.extents[2]; ++at[2]) {
      for (at[3] = 0; at[3] < operands_[2].view.extents[3]; ++at[3]) {
        compare_element(rows.data() + at[2] * depth, columns.data() + at[3] * depth, at, found);
      }
    }
  }

  void compare(std::vector<std::byte>& found) const {
    const op_operand& result = operands_[2];
    for (per_axis at{}; at[0] < result.view.extents[0]; ++at[0]) {
      for (at[1] = 0; at[1] < result.view.extents[1]; ++at[1]) {
        if (result.element == scalar_type::float32) compare_matrix<float>(at, found);
        if (result.element == scalar_type::float64) compare_matrix<double>(at, found);
        if (is_integer(result.element)) compare_matrix<std::uint64_t>(at, found);
      }
    }
    if (found != bytes_[2]) refuse("memory outside the result was overwritten");
  }

  template <class T>
  static std::string digits_of(T number) {
    char digits[32];
    return {digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
  }

  [[noreturn]] void refuse(const std::string& flaw) const {
    std::string views;
    for (const op_operand& each : operands_) {
      append_listed(views,
                    {name_of(each.element), " ", extent_text(each.view), " with strides ",
                     index_text(each.view.strides, 4), " at byte ", each.view.offset},
                    "; ");
    }
    fail(errc::wrong_result, {options_.exact ? "exact " : "", "matmul with seed ", seed_, ": ",
                              flaw, ". Left, right and result: ", views});
  }

  std::uint64_t seed_;
  std::uint64_t state_;
  ops::options options_;
  op_operand operands_[3]{};
  std::vector<std::byte> bytes_[3];
};

}  // namespace berth::detail::conformance
