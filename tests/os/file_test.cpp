// Input files, and output files that appear whole or not at all.
#include <berth/os/file.hpp>

#include <sys/resource.h>

#include <csignal>
#include <string>
#include <utility>

#include "io/piped_file.hpp"
#include "io/scratch.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::detail::check_writable;
using berth::detail::file_access;
using berth::detail::input_file;
using berth::detail::output_file;
using test::contents_of;

void save(const std::string& path, const std::string& bytes,
          file_access access = file_access::usual) {
  output_file file{path, access};
  file.write(bytes);
  file.commit();
}

unsigned mode_of(const std::string& path) {
  struct stat status {};
  REQUIRE(::lstat(path.c_str(), &status) == 0);
  return status.st_mode;
}

}  // namespace

TEST_CASE("an input file reads regular files and pipes to their end") {
  const test::scratch_folder folder;
  const std::string whole = "abc" + std::string(200'000, 'x');
  const std::string path = folder.put("data", whole);
  const test::piped_file pipe{path};
  CHECK(input_file{path}.size() == whole.size());

  for (const std::string& source : {path, pipe.path()}) {
    input_file opened{source};
    input_file file = std::move(opened);
    CHECK(file.size().has_value() == (source == path));
    std::string read(whole.size() - 5000, '\0');
    CHECK(file.read(read.data(), read.size()) == read.size());
    CHECK((read + file.read_rest() == whole));
    CHECK(file.read(read.data(), 1) == 0);
  }
}

TEST_CASE("a path that cannot be used is named with its cause") {
  const test::scratch_folder folder;
  const std::string missing = folder.path("no/file");
  test::check_error(errc::io_failed, {missing, "No such file"}, [&] { input_file{missing}; });
  test::check_error(errc::io_failed, {"directory"}, [&] { input_file{folder.path(".")}; });
  for (const auto attempt : {check_writable, +[](const std::string& path) { save(path, ""); }}) {
    test::check_error(errc::io_failed, {missing, "Create its folder"}, [&] { attempt(missing); });
    test::check_error(errc::io_failed, {"directory"}, [&] { attempt(folder.path(".")); });
    test::check_error(errc::io_failed, {"empty name"}, [&] { attempt(""); });
  }
  check_writable(folder.path(std::string(255, 'n')));
  CHECK(folder.file_count() == 0);
}

TEST_CASE("an output file replaces its target only when it is committed") {
  const test::scratch_folder folder;
  const std::string path = folder.put("out", "old");

  SECTION("abandoned") {
    output_file{path}.write("new");
    CHECK(contents_of(path) == "old");
  }
  SECTION("two writers at once") {
    output_file first{path};
    output_file second{path};
    first.write("first");
    second.write("second");
    CHECK(contents_of(path) == "old");
    second.commit();
    CHECK(contents_of(path) == "second");
    output_file{std::move(first)}.commit();
    CHECK(contents_of(path) == "first");
  }
  SECTION("a write that fails half way") {
    output_file file{path};
    rlimit before{};
    ::getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{4, before.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    test::check_error(errc::io_failed, {path, "too large"}, [&] {
      // The limit must be gone before the test prints anything.
      struct restore {
        const rlimit& limit;
        ~restore() { ::setrlimit(RLIMIT_FSIZE, &limit); }
      } const at_exit{before};
      ::setrlimit(RLIMIT_FSIZE, &small);
      file.write("more than four bytes");
    });
    std::signal(SIGXFSZ, handler);
    test::check_error(errc::io_failed, {path}, [&] { file.commit(); });
    CHECK(contents_of(path) == "old");
  }
  CHECK(folder.file_count() == 1);
}

TEST_CASE("an output file takes the umask, or the permissions of the file it replaces") {
  const test::scratch_folder folder;
  const std::string path = folder.path("out");
  const ::mode_t before = ::umask(027);
  save(path, "");
  CHECK(mode_of(path) == (S_IFREG | 0640));
  ::chmod(path.c_str(), 0664);
  save(path, "");
  CHECK(mode_of(path) == (S_IFREG | 0664));
  save(path, "", file_access::owner_only);
  CHECK(mode_of(path) == (S_IFREG | 0600));
  ::umask(before);
}

TEST_CASE("links, pipes and open descriptors are written through") {
  const test::scratch_folder folder;
  const std::string path = folder.path("out");

  SECTION("a link, before and after its target exists") {
    REQUIRE(::symlink("target", path.c_str()) == 0);
    for (const char* const bytes : {"one", "two"}) {
      save(path, bytes);
      CHECK(contents_of(folder.path("target")) == bytes);
      CHECK(S_ISLNK(mode_of(path)));
    }
  }
  SECTION("a loop of links") {
    REQUIRE(::symlink("out", path.c_str()) == 0);
    test::check_error(errc::io_failed, {path}, [&] { save(path, ""); });
  }
  SECTION("a named pipe") {
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
    check_writable(path);  // It has no reader yet, so opening it would block.
    const test::piped_file reader{path};
    save(path, "through");
    CHECK(contents_of(reader.path()) == "through");
    CHECK(S_ISFIFO(mode_of(path)));
  }
  SECTION("a descriptor, as in >> log") {
    const berth::detail::file_handle log{folder.put("out", "old "), O_WRONLY | O_APPEND};
    save("/dev/fd/" + std::to_string(log.descriptor()), "new");
    CHECK(contents_of(path) == "old new");
  }
}
