// The processors and the memory that this process may use.
#pragma once

#include <berth/core/text.hpp>
#include <berth/os/process.hpp>

#if !defined(_WIN32)
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace berth::detail {

/// The start of a small system file, or nothing if it cannot be read.
BERTH_DETAIL_COLD inline std::string system_text(text_pieces path) {
  char start[4096];
  std::size_t length = 0;
  if (std::FILE* const file = std::fopen(text(path).c_str(), "re")) {
    length = std::fread(start, 1, sizeof start, file);
    std::fclose(file);
  }
  return text({trimmed({start, length})});
}

/// The whole cores in a quota such as "150000 100000", or `cores` if that is fewer.
BERTH_DETAIL_COLD inline std::int64_t within_quota(std::int64_t cores, std::string_view quota) {
  const std::int64_t time = parse_count(take_until(quota, ' ')).value_or(0);
  const std::int64_t period = parse_count(quota).value_or(0);
  if (time == 0 || period == 0 || time / period >= cores) return cores;
  return time < period ? 1 : time / period;
}

/// `memberships` is the text of /proc/self/cgroup, and `root` is where control groups are mounted.
/// Every group above the process's own limits it too.
BERTH_DETAIL_COLD inline std::int64_t within_control_groups(std::int64_t cores,
                                                            std::string_view memberships,
                                                            std::string_view root) {
  while (!memberships.empty()) {
    std::string_view path = take_until(memberships, '\n');
    take_until(path, ':');
    const std::string_view controllers = take_until(path, ':');
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && text({",", controllers, ","}).find(",cpu,") == std::string::npos) continue;
    std::string folder = text({root, "/", controllers});
    for (take_until(path, '/');; append(folder, {"/", take_until(path, '/')})) {
      std::string quota = system_text({folder, is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us"});
      if (!is_version_2) append(quota, {" ", system_text({folder, "/cpu.cfs_period_us"})});
      cores = within_quota(cores, quota);
      if (path.empty()) break;
    }
  }
  return cores;
}

/// More threads than this would only wait for each other.
BERTH_DETAIL_COLD inline int usable_cores() {
#if defined(_WIN32)
  constexpr std::uint16_t all_groups = 0xffff;
  std::int64_t cores = windows::active_processors(all_groups);
  std::uint64_t allowed = 0, present = 0;
  const bool is_known = windows::allowed_processors(windows::this_process(), &allowed, &present);
  if (is_known && allowed != present) cores = __builtin_popcountll(allowed);
#else
  std::int64_t cores = ::sysconf(_SC_NPROCESSORS_ONLN);
#endif
#if defined(__linux__)
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  cores = within_control_groups(cores, system_text({"/proc/self/cgroup"}), "/sys/fs/cgroup");
#endif
  return cores < 1 ? 1 : static_cast<int>(cores);
}

BERTH_DETAIL_COLD inline std::string processor_name() {
#if defined(__APPLE__)
  char brand[256]{};
  std::size_t room = sizeof brand - 1;
  if (::sysctlbyname("machdep.cpu.brand_string", brand, &room, nullptr, 0) == 0) return brand;
#elif defined(_WIN32)
  if (const char* const model = os::variable("PROCESSOR_IDENTIFIER")) return model;
#else
  const std::string facts = system_text({"/proc/cpuinfo"});
  for (std::string_view rest = facts; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (trimmed(take_until(line, ':')) == "model name") return text({trimmed(line)});
  }
#endif
  return "host processor";
}

/// In bytes, or 0 if unknown.
inline std::uint64_t physical_memory() {
#if defined(_WIN32)
  windows::memory_facts facts{sizeof facts, 0, 0, {}};
  return get_memory_facts(&facts) ? facts.physical : 0;
#else
  const long pages = ::sysconf(_SC_PHYS_PAGES);
  return pages < 0 ? 0 : static_cast<std::uint64_t>(pages * ::sysconf(_SC_PAGESIZE));
#endif
}

/// Large pages save most of the page faults and address translations of a large buffer.
inline void prefer_large_pages([[maybe_unused]] std::byte* first,
                               [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t large_page = 2 << 20;
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(first)) % large_page;
  if (bytes < skipped + large_page) return;
  ::madvise(first + skipped, (bytes - skipped) / large_page * large_page, MADV_HUGEPAGE);
#endif
}

}  // namespace berth::detail
