// Text that berth writes and reads while the application has a foreign locale.
#pragma once

#include <berth/io.hpp>
#include <berth/io/json.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "project/known_failures/process_cases.hpp"
#include "support/locale.hpp"

namespace known_failures {

// clang-format off
inline constexpr berth::kernel literals{"INFINITE literals", [](auto k, auto x) {
  auto i = k.index();
  x[i] = berth::cast<word>(berth::cast<float>(x[i]) * 1234.5F) + 1'000'000u;
  k.print("{} {}", x[i], berth::cast<float>(x[i]) / 4.F);
}};
// clang-format on

inline std::string output_of(const action& body) {
  const test::scratch_folder folder;
  std::FILE* const file = std::fopen(folder.path("output").c_str(), "w");
  std::fflush(stdout);
  const int saved = ::dup(STDOUT_FILENO);
  ::dup2(::fileno(file), STDOUT_FILENO);
  const std::shared_ptr<void> restore{nullptr, [&](void*) {
                                        ::dup2(saved, STDOUT_FILENO);
                                        ::close(saved);
                                        std::fclose(file);
                                      }};
  body();
  std::fflush(stdout);
  return test::contents_of(folder.path("output"));
}

TEST_CASE("kernels are built, run and print alike in a foreign locale") {
  const test::foreign_locale locale;
  if (!locale) return;
  at_each_place([](const place& where) {
    line x{open(where), words{2}};
    const std::string printed =
        output_of([&] { x.queue().launch(literals, x.extent(), x).wait(); });
    CHECK(x.queue().read(x) == words{1'002'469});

    // A driver formats the numbers itself, with the C library.
    if (where.uri != "cuda" && where.uri != "opencl") CHECK(printed == "1002469 250617.25\n");
  });
}

TEST_CASE("URIs, targets and errors are alike in a foreign locale") {
  const test::foreign_locale locale;
  if (!locale) return;
  const queue on = open({"CPU://?INLINE=FALSE&KIND=C&TIME_LIMIT=1200"});
  CHECK(on.info().target.number("time_limit") == 1200);
  CHECK(on.info().target.to_string().find("-time_limit=1200") != std::string::npos);
  check_error(errc::out_of_bounds, {"extent 2621", "to 10000"},
              [&] { static_cast<void>(line(on, extent{2621}).slice(0, 10'000)); });
}

TEST_CASE("files have the same bytes, and read the same, in a foreign locale") {
  namespace io = berth::io;
  const test::scratch_folder folder;
  const io::array values{berth::scalar_type::uint8, {1200, 2621}};
  const io::image picture =
      io::read_image(folder.put("in.pgm", "P5 2621 1 1000\n" + std::string(5242, '\1')));
  const auto write_all = [&] {
    io::write_npy(folder.path("a.npy"), values);
    io::write_safetensors(folder.path("a.safetensors"), {{"a", values}});
    io::write_image(folder.path("a.pgm"), picture);
    io::write_image(folder.path("a.png"), picture);
    std::vector<std::string> all;
    for (const char* const name : {"a.npy", "a.safetensors", "a.pgm", "a.png"}) {
      all.push_back(io::read_text(folder.path(name)));
    }
    return all;
  };
  const std::vector<std::string> usual = write_all();

  const test::foreign_locale locale;
  if (!locale) return;
  CHECK((write_all() == usual));
  CHECK(io::read_npy(folder.path("a.npy")).size() == 1200 * 2621);
  CHECK(io::read_image(folder.path("a.pgm")).columns() == 2621);
  const berth::detail::json numbers = berth::detail::parse_json("[1234.5,12345]", "text");
  CHECK(numbers.items.at(0).real == 1234.5);
  CHECK(berth::detail::json_text(numbers).find("1234.5") != std::string::npos);
  CHECK(berth::detail::json_text(numbers).find("12345") != std::string::npos);
}

TEST_CASE("traces its own queue and a library's, and forks meanwhile", "[.trace]") {
  const test::foreign_locale locale;
  line own{open({"cpu://?inline=false"}), extent{2621}};
  const line theirs{load_library("first").open_cpu(), extent{7}};
  for (int round = 0; round < 20; ++round) {
    for (int fill = 0; fill < 200; ++fill) {
      own.queue().fill(own, 1);
    }
    CHECK(status_of_child([] { return open({"cpu"}).ordinal(); }) == 0);
  }
}

TEST_CASE("traces are whole, whatever the locale, the libraries and the forks") {
  const test::scratch_folder folder;
  run_alone("[trace]", {"BERTH_TRACE=" + folder.path("trace")});
  const auto fills_in = [&folder](const char* name, std::int64_t bytes) {
    const berth::detail::json events = berth::detail::read_json(folder.path(name));
    return std::ranges::count_if(events.items, [bytes](const berth::detail::json& event) {
      const berth::detail::json* const size = event.find("args")->find("bytes");
      return size != nullptr && size->integer == bytes;
    });
  };
  CHECK(fills_in("trace", 4 * 2621) == 4001);
  CHECK(fills_in("trace.2", 4 * 7) == 1);
}

}  // namespace known_failures
