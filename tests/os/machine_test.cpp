// How many cores a process may use, by control groups in a mock folder.
#include <unistd.h>

#include <berth/os/machine.hpp>
#include <filesystem>
#include <fstream>

#include "support/catch.hpp"

namespace {

class control_groups {
public:
  ~control_groups() { std::filesystem::remove_all(root_); }

  void write(const char* path, const char* contents) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream{root_ / path} << contents << '\n';
  }

  /// On a machine of 16 cores.
  [[nodiscard]] std::int64_t cores(const char* memberships) const {
    return berth::detail::within_control_groups(16, memberships, root_.string());
  }

private:
  std::filesystem::path root_ =
      std::filesystem::temp_directory_path() / ("berth-groups-" + std::to_string(::getpid()));
};

}  // namespace

TEST_CASE("a version 2 quota gives its whole cores, and at least one", "[machine]") {
  const control_groups groups;
  const std::pair<const char*, int> cases[] = {
      {"400000 100000", 4},   {"250000 100000", 2}, {"5000 100000", 1}, {"max 100000", 16},
      {"6400000 100000", 16}, {"100000 0", 16},     {"rubbish", 16},    {"", 16}};
  for (const auto& each : cases) {
    CAPTURE(each.first);
    groups.write("cpu.max", each.first);
    CHECK(groups.cores("0::/") == each.second);
  }
}

TEST_CASE("the least quota on the way to the process's group counts", "[machine]") {
  const control_groups groups;
  groups.write("pod/cpu.max", "300000 100000");
  groups.write("pod/wide/cpu.max", "800000 100000");
  groups.write("pod/narrow/cpu.max", "200000 100000");
  CHECK(groups.cores("0::/pod/wide") == 3);
  CHECK(groups.cores("0::/pod/narrow") == 2);
  CHECK(groups.cores("0::/pod/not/mounted") == 3);
  CHECK(groups.cores("0::/elsewhere") == 16);
  CHECK(groups.cores("") == 16);
}

TEST_CASE("a version 1 quota is found among other controllers", "[machine]") {
  const control_groups groups;
  groups.write("cpu,cpuacct/cpu.cfs_quota_us", "-1");
  groups.write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  groups.write("cpu,cpuacct/job/cpu.cfs_quota_us", "250000");
  groups.write("cpu,cpuacct/job/cpu.cfs_period_us", "50000");
  groups.write("cpuset/job/cpu.cfs_quota_us", "1");
  groups.write("cpuset/job/cpu.cfs_period_us", "1");
  CHECK(groups.cores("5:cpuset:/job\n4:cpu,cpuacct:/job\n0::/job") == 5);
  CHECK(groups.cores("4:cpu,cpuacct:/") == 16);
}
