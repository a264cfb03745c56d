// Processes that share a cold kernel cache, while some of them are killed.
#pragma once

#include <signal.h>

#include <berth/target/kernel_cache.hpp>

#include <chrono>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "project/faults/disk_cases.hpp"

namespace test::faults {

inline bool has_only_entries(const std::string& cache) {
  const auto files = berth::detail::list_files(cache);
  for (const berth::detail::listed_file& file : files) {
    if (!file.name.ends_with(".berth-kernel")) return false;
  }
  return !files.empty();
}

TEST_CASE("a store that is killed or refused at any step harms no entry", "[cache]") {
  for (const span lasts : {span::fatal, span::once, span::for_good}) {
    for (const bool has_unnamed_files : {false, true}) {
      const disk_folder folder;
      const berth::detail::kernel_cache cache{folder.root};
      int end = 1;
      for (long nth = 1; end != 0; ++nth) {
        cache.store("key", "older");
        REQUIRE(folder.file_count() == 1);
        plan fault = folder.fault(lasts, nth);
        fault.has_unnamed_files = has_unnamed_files;
        end = finish_child(start_child([&] {
          arm(fault);
          cache.store("key", "newer");
          return !has_struck();
        }));
        CAPTURE(nth, end);
        REQUIRE((end == 0 || end == (lasts == span::fatal ? -SIGKILL : 1)));
        const std::string found = cache.find("key").value_or("nothing");
        CHECK((found == "newer" || (found == "older" && end != 0)));
      }
    }
  }
}

TEST_CASE("eight processes share a cold cache while half of them are killed", "[cache]") {
  for (unsigned seed = 1; seed <= (is_exhaustive() ? 12U : 1U); ++seed) {
    CAPTURE(seed);
    const disk_folder folder;
    const std::string cache = folder.root + "/cache";
    const variable temporary{"TMPDIR", folder.root};
    const variable shared_cache{"BERTH_CACHE_DIR", cache};
    std::mt19937 random{seed};
    std::vector<int> children;
    for (int index = 0; index < 8; ++index) {
      // Compiling and storing a kernel takes about 16 steps. The last process is killed by time.
      const long nth = 2 + 5 * index + static_cast<int>(random() % 5);
      plan fault = folder.fault(span::fatal, index < 3 ? nth : 0);
      fault.has_unnamed_files = random() % 2 == 0;
      children.push_back(start_child([&] {
        arm(fault);
        return launching(executor{c_device})();
      }));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{random() % 100});
    ::kill(children[7], SIGKILL);
    int killed = 0;
    for (std::size_t index = 0; index < children.size(); ++index) {
      const int end = finish_child(children[index]);
      CHECK((end == 0 || (end == -SIGKILL && (index < 3 || index == 7))));
      killed += end == -SIGKILL ? 1 : 0;
    }
    CHECK(killed > 0);

    // A later run needs no compiler for that kernel, and cleans up when it builds another.
    const executor ex{c_device};
    arm({site::compile, span::for_good, 1});
    CHECK(launching(ex)());
    disarm();
    numbers x{queue_of(ex, 0), counting(4)};
    ex.launch(add, x.extent(), x, x);
    CHECK(ex.read(x) == words{0, 2, 4, 6});
    CHECK(has_only_entries(cache));
    CHECK(folder.file_count() == 1);
  }
}

}  // namespace test::faults
