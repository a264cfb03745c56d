// The host's side of `k.print` in generated C.
#pragma once

#include <berth/core/text.hpp>

#include <cstdarg>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>

namespace berth::detail {

/// A printf for the formats that the c kind writes. It takes no notice of the locale, and writes
/// once, so that the lines of different threads do not mix.
inline int print_listed(const char* format, std::va_list values) {
  std::string line;
  std::string_view rest = format;
  const auto takes = [&rest](std::string_view conversion) {
    const bool is_next = rest.starts_with(conversion);
    if (is_next) rest.remove_prefix(conversion.size());
    return is_next;
  };
  while (!rest.empty()) {
    line += take_until(rest, '%');
    if (takes("%")) {
      line += '%';
    } else if (takes("lld")) {
      append(line, {va_arg(values, long long)});
    } else if (takes("llu")) {
      append(line, {va_arg(values, unsigned long long)});
    } else if (takes(".9g")) {
      line += real_text(static_cast<float>(va_arg(values, double)));
    } else if (takes(".17g")) {
      line += real_text(va_arg(values, double));
    }
  }
  return static_cast<int>(std::fwrite(line.data(), 1, line.size(), stdout));
}

/// No exception can pass through C, so a line that there is no memory for is left out.
// NOLINTNEXTLINE(cert-dcl50-cpp): generated C calls it.
inline int print_for_c(const char* format, ...) noexcept {
  std::va_list values;
  va_start(values, format);
  int written = 0;
  try {
    written = print_listed(format, values);
  } catch (const std::bad_alloc&) {
    written = -1;
  }
  va_end(values);
  return written;
}

}  // namespace berth::detail
