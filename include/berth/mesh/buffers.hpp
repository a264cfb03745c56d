// Buffers on a mesh: cut into rows among its devices, or whole on each.
#pragma once

#include <berth/mesh/distributed.hpp>
#include <berth/runtime/view.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

template <Affinity A>
class mesh;

/// What one of this rank's devices has of a mesh's buffer. Rows are global indices along the
/// sharded axis, or along the first of a replicated buffer.
template <Element T, Affinity A, int Rank>
struct shard {
  view<T, A, Rank> elements;  ///< With its halos.
  std::int64_t first_stored;  ///< The row that `elements` begins with.

  // Its own rows, without `end`.
  std::int64_t begin;
  std::int64_t end;
};

namespace detail {

struct mesh_access {
  template <class A>
  static mesh_state& state_of(const mesh<A>& devices) {
    return *devices.state_;
  }
};

/// A mesh's buffer as a call holds it.
template <class T, class A, int Rank, int Axis>
struct mesh_operand {
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using affinity_type = A;
  static constexpr int rank = Rank;
  static constexpr int sharded_axis = Axis;

  shared<distributed> whole;
  bool is_partial = false;
};

/// What `sharded` and `replicated` have in common.
template <Element T, Affinity A, int Rank, int Axis>
class mesh_buffer {
  static_assert(!std::is_const_v<T>,
                "berth: a buffer's element type cannot be const. Make the buffer itself const.");

public:
  using value_type = T;
  using affinity_type = A;
  static constexpr int rank = Rank;

  mesh_buffer() = default;
  mesh_buffer(mesh_buffer&&) noexcept = default;
  mesh_buffer& operator=(mesh_buffer&&) noexcept = default;
  mesh_buffer(const mesh_buffer&) = delete;
  mesh_buffer& operator=(const mesh_buffer&) = delete;
  ~mesh_buffer() = default;

  /// Of the whole buffer, on all ranks.
  [[nodiscard]] berth::extent<Rank> extent() const {
    return unchecked_extent<Rank>(whole_ ? whole_->whole.extents : per_axis{});
  }

  [[nodiscard]] std::int64_t size() const { return extent().size(); }

  /// Names the buffer in error messages.
  void set_label(std::string_view words) {
    if (!whole_) region::fail_unplaced("a buffer to be labelled");
    for (const region& part : whole_->parts) {
      part.memory->label.store(part.memory->device->keep_label(words).c_str());
    }
  }

  /// One for each of this rank's devices, for work of the application's own on their queues.
  [[nodiscard]] std::vector<shard<T, A, Rank>> shards() { return shards_of<T>(); }
  [[nodiscard]] std::vector<shard<const T, A, Rank>> shards() const { return shards_of<const T>(); }

  friend mesh_operand<T, A, Rank, Axis> mesh_operand_of(mesh_buffer& x) { return {x.whole_}; }

  friend mesh_operand<const T, A, Rank, Axis> mesh_operand_of(const mesh_buffer& x) {
    return {x.whole_};
  }

protected:
  mesh_buffer(const mesh<A>& devices, const berth::extent<Rank>& sizes, const sharding& how,
              bool is_zeroed)
      : whole_(make_distributed(mesh_access::state_of(devices), packed_layout(sizes, sizeof(T)),
                                Axis, how, is_zeroed)) {}

private:
  template <class Viewed>
  [[nodiscard]] std::vector<shard<Viewed, A, Rank>> shards_of() const {
    constexpr int along = Axis == no_axis ? 0 : Axis;
    std::vector<shard<Viewed, A, Rank>> found;
    for (std::size_t at = 0; whole_ && at < whole_->parts.size(); ++at) {
      const std::size_t device = whole_->mesh->first() + at;
      const row_span own = rows_of(whole_->owned(device), along);
      found.push_back({insider::make<view<Viewed, A, Rank>>(whole_->parts[at]),
                       rows_of(whole_->stored(device), along).begin, own.begin, own.end});
    }
    return found;
  }

  shared<distributed> whole_;
};

/// Any other argument stands for itself.
template <class X>
auto as_operand(X& x) {
  if constexpr (requires { mesh_operand_of(x); }) {
    return mesh_operand_of(x);
  } else if constexpr (Buffer<X>) {
    return x.all();
  } else {
    return x;
  }
}

template <class X>
using operand_for = decltype(as_operand(std::declval<X&>()));

template <class X>
concept is_mesh_operand = requires { X::sharded_axis; };

}  // namespace detail

/// A `sharded` or `replicated` buffer, or a reference to one.
template <class X>
concept MeshBuffer = detail::is_mesh_operand<detail::operand_for<X>>;

/// Each device of a mesh has some consecutive indices along `Axis`, in the order of devices. It can
/// be moved and swapped. A default-constructed or moved-from one is empty and on no mesh.
template <Element T, Affinity A, int Rank = 1, int Axis = 0>
class sharded : public detail::mesh_buffer<T, A, Rank, Axis> {
  static_assert(Axis >= 0 && Axis < Rank,
                "berth: this buffer has no such axis to be sharded along. Axes count from 0 up to "
                "the rank less one.");

public:
  sharded() = default;

  /// Filled with zeros.
  sharded(const mesh<A>& devices, const extent<Rank>& sizes, const sharding& how = {})
      : sharded::mesh_buffer(devices, sizes, how, true) {}

  // A template, so that `{}` still means a sharding.
  template <std::same_as<uninitialized_t> Tag>
  sharded(const mesh<A>& devices, const extent<Rank>& sizes, Tag)
      : sharded::mesh_buffer(devices, sizes, {}, false) {}

  sharded(const mesh<A>& devices, const extent<Rank>& sizes, const sharding& how, uninitialized_t)
      : sharded::mesh_buffer(devices, sizes, how, false) {}

  friend void swap(sharded& a, sharded& b) noexcept { a = std::exchange(b, std::move(a)); }
};

/// Each device of a mesh has a copy of all of it. Otherwise as `sharded`.
template <Element T, Affinity A, int Rank = 1>
class replicated : public detail::mesh_buffer<T, A, Rank, detail::no_axis> {
public:
  replicated() = default;

  /// Filled with zeros.
  replicated(const mesh<A>& devices, const extent<Rank>& sizes)
      : replicated::mesh_buffer(devices, sizes, {}, true) {}

  replicated(const mesh<A>& devices, const extent<Rank>& sizes, uninitialized_t)
      : replicated::mesh_buffer(devices, sizes, {}, false) {}

  /// As the argument of a launch over shards, it lets each device write to its own copy, as a
  /// histogram does. The copies then differ until `all_reduce`.
  [[nodiscard]] detail::mesh_operand<T, A, Rank, detail::no_axis> partial() {
    return {mesh_operand_of(*this).whole, true};
  }

  friend void swap(replicated& a, replicated& b) noexcept { a = std::exchange(b, std::move(a)); }
};

}  // namespace berth
