// What a fuzzer needs to know about one parser.
#pragma once

#include <berth/core/error.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/scratch.hpp"

namespace fuzz {

struct parser {
  std::string name;

  /// Returns whether the input was taken. Any exception that leaves it is a finding.
  bool (*check)(std::string_view input);

  std::vector<std::string> seeds;  ///< Each of them is taken.
  std::vector<std::string> words;  ///< For a mutator to insert.
};

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string{"it is not true that "} + property);
}

/// What `read` gives, or nothing if it throws a berth::error, which is the one way to refuse.
template <class Read>
std::optional<std::invoke_result_t<Read>> unless_refused(Read read) {
  try {
    return read();
  } catch (const berth::error& refusal) {
    require(*refusal.what() != '\0', "a refusal has a message");
    return std::nullopt;
  }
}

inline const test::scratch_folder& scratch() {
  static const test::scratch_folder folder;
  return folder;
}

/// The path of a file that holds the bytes until the next call.
inline std::string as_file(std::string_view bytes) {
  return scratch().put("input", bytes);
}

/// The words between the spaces, and numbers at which sums and products overflow.
inline std::vector<std::string> dictionary(std::string_view words) {
  const std::string all =
      std::string{words} +
      " \r\n \xEF\xBB\xBF -1 255 65535 65536 2147483647 2147483648 4294967296"
      " 4611686018427387904 9223372036854775807 -9223372036854775808 18446744073709551615";
  std::vector<std::string> split;
  for (std::string_view rest = all; !rest.empty();) {
    split.emplace_back(berth::detail::take_until(rest, ' '));
  }
  return split;
}

}  // namespace fuzz
