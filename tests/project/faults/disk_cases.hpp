// Disks that are full or read-only, under outputs, traces and the C compiler.
#pragma once

#include <sys/stat.h>

#include <berth/io.hpp>
#include <berth/io/json.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/testing/plot.hpp>
#include <berth/testing/report_file.hpp>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "project/faults/work.hpp"
#include "support/errors.hpp"
#include "support/faults/writers.hpp"
#include "support/variable.hpp"

namespace test::faults {

inline constexpr const char* c_device = "cpu://?kind=c&flags=-O0&threads=1";

TEST_CASE("every writer leaves a whole file or the older one", "[disk]") {
  const berth::io::image picture{5, 7, 3};
  for (const char* const name : {"a.npy", "a.ppm", "a.png"}) {
    writer_check{name, [&](const std::string& path) { write_image(path, picture); }}.run();
  }
  const berth::io::array values{berth::scalar_type::float32, {3, 50}};
  writer_check{"b.npy", [&](const std::string& path) { write_npy(path, values); }}.run();
  const std::map<std::string, berth::io::shared_array> tensors{{"a", values}, {"b", values}};
  writer_check{"a.safetensors", [&](const std::string& path) { write_safetensors(path, tensors); }}
      .run();
  writer_check{"a.berth", [](const std::string& path) { berth::artifact_file{}.save(path); }}.run();

  berth::testing::report run = berth::testing::make_report("cpu", "");
  run.results.push_back({"saxpy", 1000});
  run.results[0].timings = {{"berth", "", 1e-6, 0.1, 9}};
  writer_check{"a.json", [&](const std::string& path) { write_report(path, run); }}.run();
  writer_check{"a.svg", [&](const std::string& path) { write_plot(path, run, "saxpy"); }}.run();
}

TEST_CASE("a writer that is killed leaves nothing, where files may be unnamed", "[disk]") {
  const disk_folder folder;
  if (!berth::detail::file_handle{folder.root, O_WRONLY | O_TMPFILE, 0600}.is_open()) return;
  const int child = start_child([&] {
    berth::detail::output_file file{folder.path("out")};
    file.write("half");
    return std::raise(SIGKILL) == 0;
  });
  CHECK(finish_child(child) == -SIGKILL);
  CHECK(folder.file_count() == 0);
}

TEST_CASE("a file is written where the system allows no links", "[disk]") {
  const disk_folder folder;
  if (!berth::detail::file_handle{folder.root, O_WRONLY | O_TMPFILE, 0600}.is_open()) return;
  const std::string path = folder.root + "/out";
  const std::string contents = std::string(40'000, 'a') + "end";
  for (long nth = 1;; ++nth) {
    folder.put("out", "older");
    ::chmod(path.c_str(), 0640);
    arm({.where = site::file, .nth = nth, .disk = folder.root.c_str(), .cause = EPERM});
    try {
      berth::io::write_text(path, contents);
    } catch (const berth::error&) {
      // The refusal met another call, or else the checks below fail.
    }
    const std::string refused = has_struck() ? struck_call() : "";
    disarm();
    REQUIRE(!refused.empty());
    if (refused == "linkat") break;
  }
  CHECK((contents_of(path) == contents));
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0640});
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a trace that cannot be written fails no launch, and stays valid", "[disk]") {
  const disk_folder folder;
  const std::string path = folder.root + "/trace.json";
  const variable tracing{"BERTH_TRACE", path};
  constexpr int finished = 0;
  // A process has one trace. The child fails once no call is left to strike.
  const auto traces_under = [&](const plan& fault) {
    folder.put("trace.json", "[]");
    const int end = finish_child(start_child([&] {
      std::freopen("/dev/null", "w", stderr);
      const attempt work = [] { return launching(executor{"cpu://?threads=1"})(); };
      arm(fault);
      if (!work()) std::abort();
      return !has_struck();
    }));
    CAPTURE(fault.nth, contents_of(path));
    REQUIRE((end == 0 || end == 1));
    CHECK(berth::detail::read_json(path).type == berth::detail::json_type::array);
    return end;
  };
  for (const span lasts : {span::once, span::for_good}) {
    long nth = 1;
    while (traces_under(folder.fault(lasts, nth, nth == 1 ? EROFS : ENOSPC)) != finished) {
      ++nth;
    }
    CHECK(nth > 8);
  }

  const int limited = start_child([] {
    limit_file_length(300);
    return launching(executor{"cpu://?threads=1"})();
  });
  CHECK(finish_child(limited) == 0);
  CHECK(!berth::detail::read_json(path).items.empty());
}

TEST_CASE("kind=c launches although TMPDIR and the cache are full or read-only", "[disk]") {
  const disk_folder folder;
  const variable temporary{"TMPDIR", folder.root};
  const variable cache{"BERTH_CACHE_DIR", folder.root + "/cache"};
  const auto fail_each = [&](span lasts, long step, bool is_cached) {
    for (long nth = 1; nth == 1 || has_struck(); nth += step) {
      if (!is_cached) std::filesystem::remove_all(folder.path("cache"));
      const attempt work = launching(executor{c_device});
      arm(folder.fault(lasts, nth, nth % 2 == 0 ? ENOSPC : EROFS));
      const bool is_right = work();
      disarm();
      CAPTURE(nth, struck_call());
      REQUIRE(is_right);
      REQUIRE(folder.file_count() <= 1);
    }
  };
  fail_each(span::for_good, is_exhaustive() ? 1 : 5, false);
  if (is_exhaustive()) fail_each(span::once, 1, false);
  fail_each(span::for_good, 1, true);
}

TEST_CASE("shared objects that are loaded from memory stay apart", "[disk]") {
  const variable nowhere{"TMPDIR", "/nonexistent"};
  const executor ex{c_device, c_device};
  CHECK(launching(ex)());
  numbers x{queue_of(ex, 0), counting(4)};
  numbers y{queue_of(ex, 0), counting(4)};
  ex.launch(add, x.extent(), x, y);
  CHECK(ex.read(y) == words{0, 2, 4, 6});
}

TEST_CASE("a compiler that runs out of room is run again elsewhere", "[disk]") {
  const disk_folder folder;
  const scratch_folder tools;
  const std::string script = tools.put("cc", "#!/bin/sh\ncase $TMPDIR in '" + folder.root +
                                                 "'/*) echo no room >&2; exit 1;; esac\n"
                                                 "exec cc \"$@\"\n");
  ::chmod(script.c_str(), 0700);
  const variable temporary{"TMPDIR", folder.root};
  const variable no_cache{"BERTH_CACHE_DIR", "off"};
  const attempt work = launching(executor{c_device + ("&compiler=" + script)});

  // While the disk has room, the failure is the compiler's own.
  arm(folder.fault(span::once, 0));
  check_error(errc::compile_failed, {"no room"}, work);
  arm(folder.fault(span::for_good, calls() - 1));
  CHECK(work());
  CHECK(struck_call() == std::string{"posix_fallocate"});

  arm({site::file, span::for_good, 1, "/", EROFS});
  check_error(errc::io_failed,
              {"kernel 'step'", folder.root, "/dev/shm", "set TMPDIR", "Read-only"},
              launching(executor{c_device}));
  disarm();
}

TEST_CASE("no kernel is built where other users could swap its files", "[disk]") {
  const scratch_folder folder;
  ::chmod(folder.path("").c_str(), 0777);
  check_error(errc::io_failed, {"other users"},
              [&] { const berth::detail::build_folder refused{folder.path("")}; });
  ::chmod(folder.path("").c_str(), 01777);
  const berth::detail::build_folder first{folder.path("")};
  // One that is in use is not taken for abandoned.
  const berth::detail::build_folder second{folder.path("")};
  CHECK(folder.file_count() == 2);
}

}  // namespace test::faults
