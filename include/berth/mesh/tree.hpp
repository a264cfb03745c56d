// The reduction tree of one device, put together on the host from parts that are cut anywhere.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/kernel/accumulate.hpp>
#include <berth/kernel/signature.hpp>
#include <berth/mesh/rounds.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

/// One operation on one type, for the host.
struct combiner {
  reduction op;
  scalar_type type;
  std::int64_t value_size;
  std::int64_t result_size;

  /// Steps 1 and 2 of the tree, for `count` values from item `first` on. No values give the
  /// identity.
  void (*fold)(const char* values, std::int64_t first, std::int64_t count, char* result);

  /// Combines each of `count` results in `right` into its partner in `left`.
  void (*combine)(char* left, const char* right, std::int64_t count);
};

template <reduction Op, class T>
struct host_reducer {
  using result = reduced<Op, T>;

  template <class U>
  static U read(const char* all, std::int64_t at) {
    U found;
    std::memcpy(&found, all + at * std::int64_t{sizeof found}, sizeof found);
    return found;
  }

  static result combined(const result& a, const result& b) {
    if constexpr (keeps_index(Op)) {
      using number = value<one_lane<true>, T, spread::uniform>;
      using position = value<one_lane<true>, std::int64_t, spread::uniform>;
      const auto wins =
          displaces<Op>(number{a.value}, position{a.index}, number{b.value}, position{b.index});
      return wins.raw ? b : a;
    } else {
      return compute<operation_of(Op)>(a, b);
    }
  }

  static result leaf(T number, [[maybe_unused]] std::int64_t item) {
    if constexpr (keeps_index(Op)) {
      return {number, item};
    } else {
      return number;
    }
  }

  static void fold(const char* values, std::int64_t first, std::int64_t count, char* whole) {
    result held[block_accumulators];
    for (result& each : held) {
      each = leaf(identity_of<T>(Op), -1);
    }
    for (std::int64_t at = 0; at < count; ++at) {
      result& own = held[to_bits(at) % block_accumulators];
      own = combined(own, leaf(read<T>(values, at), first + at));
    }
    for (int half = block_accumulators / 2; half > 0; half /= 2) {
      for (int at = 0; at < half; ++at) {
        held[at] = combined(held[at], held[at + half]);
      }
    }
    std::memcpy(whole, held, sizeof(result));
  }

  static void combine(char* left, const char* right, std::int64_t count) {
    for (std::int64_t at = 0; at < count; ++at) {
      const result both = combined(read<result>(left, at), read<result>(right, at));
      std::memcpy(left + at * std::int64_t{sizeof both}, &both, sizeof both);
    }
  }

  static constexpr combiner table{Op,    scalar_type_of<T>, sizeof(T), sizeof(result),
                                  &fold, &combine};
};

/// All of the tree that follows from some consecutive items: the whole subtrees that they cover,
/// and the values of a block at either end that they share with others. Parts are added in order.
class tree_part {
public:
  /// Each node has `width` results, of as many reductions side by side.
  tree_part(const combiner& how, std::int64_t items, std::int64_t width)
      : how_(how), items_(items), width_(width), node_size_(to_bits(how.result_size * width)) {}

  /// They lie within one block.
  void add_values(std::int64_t first, std::int64_t count, const char* values) {
    if (first % block_items == 0 || pieces_.empty()) pieces_.push_back({first, 0, 0});
    bytes_.append(values, to_bits(count * how_.value_size));
    pieces_.back().values += count;

    const piece block = pieces_.back();
    const bool is_to_end = block.values == block_items || block.first + block.values == items_;
    if (block.first % block_items != 0 || !is_to_end) return;
    const std::size_t start = bytes_.size() - size_of_piece(block);
    std::string folded(node_size_, '\0');
    how_.fold(bytes_.data() + start, block.first, block.values, folded.data());
    bytes_.resize(start);
    pieces_.pop_back();
    add_node(block.first / block_items, 1, folded.data());
  }

  /// The root of `leaves` blocks from the block `first` on.
  void add_node(std::int64_t first, std::int64_t leaves, const char* results) {
    pieces_.push_back({first, 0, leaves});
    bytes_.append(results, node_size_);
    while (pieces_.size() > 1) {
      const piece& left = pieces_[pieces_.size() - 2];
      if (left.leaves != pieces_.back().leaves || left.first % (2 * left.leaves) != 0) break;
      combine_last_two();
    }
  }

  [[nodiscard]] std::string bytes() const {
    std::string out;
    std::size_t done = 0;
    for (const piece& each : pieces_) {
      append_bytes(out, each);
      out.append(bytes_, done, size_of_piece(each));
      done += size_of_piece(each);
    }
    return out;
  }

  void append(std::string_view next) {
    while (!next.empty()) {
      const auto each = take_bytes<piece>(next);
      if (each.leaves == 0) add_values(each.first, each.values, next.data());
      if (each.leaves != 0) add_node(each.first, each.leaves, next.data());
      next.remove_prefix(size_of_piece(each));
    }
  }

  /// Once it has every item. What is left are ever smaller subtrees, each of which was carried up
  /// with no partner until it met the one before it.
  void finish(std::byte* results) {
    if (pieces_.empty()) return how_.fold(nullptr, 0, 0, reinterpret_cast<char*>(results));
    while (pieces_.size() > 1) {
      combine_last_two();
    }
    std::memcpy(results, bytes_.data(), node_size_);
  }

private:
  /// Some values from the item `first` on, or else a node.
  struct piece {
    std::int64_t first;
    std::int64_t values;
    std::int64_t leaves;
  };

  [[nodiscard]] std::size_t size_of_piece(const piece& each) const {
    return each.leaves != 0 ? node_size_ : to_bits(each.values * how_.value_size);
  }

  void combine_last_two() {
    const std::size_t right = bytes_.size() - node_size_;
    how_.combine(bytes_.data() + right - node_size_, bytes_.data() + right, width_);
    bytes_.resize(right);
    pieces_.pop_back();
    pieces_.back().leaves *= 2;
  }

  const combiner& how_;
  std::int64_t items_;
  std::int64_t width_;
  std::size_t node_size_;
  std::vector<piece> pieces_;
  std::string bytes_;
};

}  // namespace berth::detail
