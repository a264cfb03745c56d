// What is known of a file, in the same terms on every system.
#pragma once

#include <cstdint>

namespace berth::detail {

enum class file_kind { regular, folder, link, other };

struct file_status {
  file_kind kind = file_kind::other;
  std::uint64_t bytes = 0;
  std::int64_t changed = 0;  ///< In seconds since 1970.
  std::int64_t changed_nanoseconds = 0;
  unsigned permissions = 0;
  bool is_sticky = false;  ///< In such a folder, as in /tmp, only an entry's owner can rename it.
  bool is_own = false;
  bool has_trusted_owner = false;  ///< This user, or the administrator.
};

}  // namespace berth::detail
