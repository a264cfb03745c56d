// Host bytes from all ranks to one and from one to all, in a logarithmic number of rounds.
#pragma once

#include <berth/mesh/link.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace berth::detail {

inline parcel parcel_of(const void* bytes, std::size_t size) {
  parcel made = parcel::of_size(static_cast<std::int64_t>(size));
  if (size != 0) std::memcpy(made.data(), bytes, size);
  return made;
}

template <class T>
void append_bytes(std::string& out, const T& plain) {
  out.append(reinterpret_cast<const char*>(&plain), sizeof plain);
}

template <class T>
T take_bytes(std::string_view& rest) {
  T plain;
  std::memcpy(&plain, rest.data(), sizeof plain);
  rest.remove_prefix(sizeof plain);
  return plain;
}

inline void send_sized(rank_link& link, int peer, std::string_view bytes) {
  const std::size_t size = bytes.size();
  link.send(peer, parcel_of(&size, sizeof size));
  link.send(peer, parcel_of(bytes.data(), size));
  link.finish();
}

inline parcel received(rank_link& link, int peer, std::int64_t size) {
  parcel made = parcel::of_size(size);
  link.receive(peer, made);
  link.finish();
  return made;
}

inline std::string receive_sized(rank_link& link, int peer) {
  std::size_t size = 0;
  std::memcpy(&size, received(link, peer, sizeof size).data(), sizeof size);
  const parcel bytes = received(link, peer, static_cast<std::int64_t>(size));
  return {reinterpret_cast<const char*>(bytes.data()), size};
}

/// Leaves in rank 0's `own` what all ranks have, in their order. A `Part` has `append(bytes)`,
/// which takes the `bytes()` of the part that comes next.
template <class Part>
void merge_to_first(rank_link& link, Part& own) {
  for (int gap = 1; gap < link.count(); gap *= 2) {
    if ((link.rank() & gap) != 0) return send_sized(link, link.rank() - gap, own.bytes());
    if (gap < link.count() - link.rank()) own.append(receive_sized(link, link.rank() + gap));
  }
}

/// Fills every rank's parcel, all of one size, from the root's.
inline void spread_from(rank_link& link, int root, const parcel& bytes) {
  const int count = link.count();
  const int place = (link.rank() - root + count) % count;
  int gap = 1;
  while (gap < count && (place & gap) == 0) {
    gap *= 2;
  }
  if (place != 0) {
    link.receive((place - gap + root) % count, bytes);
    link.finish();
  }
  for (gap /= 2; gap > 0; gap /= 2) {
    if (place + gap < count) link.send((place + gap + root) % count, bytes);
  }
  link.finish();
}

/// Gives every rank the bytes of all, in their order. No rank returns before all have called it.
inline std::string joined_over_ranks(rank_link& link, std::string_view own) {
  struct joining {
    std::string all;
    void append(const std::string& next) { all += next; }
    [[nodiscard]] const std::string& bytes() const { return all; }
  } part{std::string{own}};
  merge_to_first(link, part);

  std::size_t size = part.all.size();
  const parcel length = parcel_of(&size, sizeof size);
  spread_from(link, 0, length);
  std::memcpy(&size, length.data(), sizeof size);
  part.all.resize(size);
  const parcel bytes = parcel_of(part.all.data(), size);
  spread_from(link, 0, bytes);
  return {reinterpret_cast<const char*>(bytes.data()), size};
}

}  // namespace berth::detail
