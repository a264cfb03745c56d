// A long-lived child: talking to it, and every way in which it can stop answering.
#include <berth/os/child_process.hpp>

#include <array>
#include <csignal>
#include <span>
#include <string>

#include "os/stand_in_tools.hpp"
#include "support/errors.hpp"

namespace {

using berth::child_process;
using berth::errc;
using test::check_error;

void send(child_process& child, const std::string& words) {
  child.write(std::as_bytes(std::span{words}));
}

std::string receive(child_process& child, std::size_t count) {
  std::string words(count, ' ');
  child.read(std::as_writable_bytes(std::span{words}));
  return words;
}

}  // namespace

TEST_CASE("a child answers many requests", "[child]") {
  berth::child_process echo{{"cat"}, {.time_limit = 60}};
  const std::array<int, 3> request{1, 2, 3};
  std::array<int, 3> answer{};
  echo.write(std::as_bytes(std::span{request}));
  echo.read(std::as_writable_bytes(std::span{answer}));
  CHECK(answer == request);

  // Far more than the pipes hold is written before any of it is read.
  std::string large;
  for (int number = 0; number < 300'000; ++number) {
    large += std::to_string(number);
  }
  child_process moved = std::move(echo);
  send(moved, large);
  CHECK(receive(moved, 12) == "012345678910");
  CHECK((receive(moved, large.size() - 18) == large.substr(12, large.size() - 18)));
  CHECK_FALSE(moved.end());
  const berth::process_result result = moved.finish("!");
  CHECK(result.output == "299999!");
  CHECK(result.end.status == 0);
}

TEST_CASE("a child that was killed is reported at every later call", "[child]") {
  child_process echo{{"cat"}};
  ::kill(echo.id(), SIGKILL);
  REQUIRE(test::dies(echo.id()));
  SECTION("writing first") {
    check_error(errc::device_lost, {"'cat' was killed by SIGKILL"}, [&] { send(echo, "x"); });
  }
  SECTION("reading first") {
    check_error(errc::device_lost, {"'cat' was killed by SIGKILL"}, [&] { receive(echo, 1); });
  }
  check_error(errc::device_lost, {"SIGKILL"}, [&] { echo.finish(); });
  CHECK(echo.end().value().signal == SIGKILL);
  CHECK_FALSE(test::has_children());
}

TEST_CASE("a child that stops answering says how", "[child]") {
  const test::scratch_folder folder;
  const auto start = [&](const char* body) {
    return child_process{{script(folder, "tool", body)}};
  };
  SECTION("it ends in the middle of an answer, and a child of its own holds the pipe") {
    child_process child = start("sleep 100 & printf abc; echo broken >&2; exit 4");
    CHECK(receive(child, 2) == "ab");
    check_error(errc::device_lost, {"status 4:\nbroken"}, [&] { receive(child, 2); });
  }
  SECTION("it closes its output") {
    child_process child = start("exec sleep 100 >&-");
    check_error(errc::device_lost, {"closed its output"}, [&] { receive(child, 1); });
    CHECK(child.end());
  }
  SECTION("it neither reads nor writes") {
    child_process mute{{"sleep", "100"}, {.time_limit = 0.05}};
    check_error(errc::device_lost, {"time limit of 0.05 s"}, [&] { receive(mute, 1); });
    child_process deaf{{"sleep", "100"}, {.time_limit = 0.05}};
    check_error(errc::device_lost, {"time limit"}, [&] { send(deaf, std::string(1 << 21, 'x')); });
  }
}

TEST_CASE("a child ends with its object, or when it is told to", "[child]") {
  child_process first{{"sleep", "100"}};
  const int replaced = first.id();
  first = child_process{{"sleep", "100"}};
  CHECK(test::process_state(replaced) == 'X');
  CHECK_FALSE(first.end());
  first.kill();
  CHECK(first.end().value().signal == SIGKILL);
  CHECK_FALSE(test::has_children());
}

TEST_CASE("a child outlives the thread that started it", "[child]") {
  std::optional<child_process> echo;
  std::thread{[&] { echo.emplace(std::vector<std::string>{"cat"}); }}.join();
  send(*echo, "alive");
  CHECK(receive(*echo, 5) == "alive");
}

TEST_CASE("a child and its children end when the application is killed", "[child]") {
  const bool ignores_children = GENERATE(false, true);
  const test::scratch_folder folder;
  const std::string tool = script(folder, "tool", "sleep 100 & echo $$ $! > ids; echo; wait");
  const ::pid_t application = ::fork();
  if (application == 0) {
    if (ignores_children) std::signal(SIGCHLD, SIG_IGN);
    child_process child{{tool}, {.folder = folder.path("")}};
    receive(child, 1);
    ::raise(SIGKILL);
  }
  ::waitpid(application, nullptr, 0);
  const std::string ids = test::contents_of(folder.path("ids"));
  CHECK(test::dies(std::stoi(ids)));
  CHECK(test::dies(std::stoi(ids.substr(ids.find(' ')))));
}

TEST_CASE("a fork of the application leaves the child alone", "[child]") {
  child_process echo{{"cat"}};
  const ::pid_t fork = ::fork();
  if (fork == 0) {
    try {
      child_process inherited = std::move(echo);
      send(inherited, "wrong");
    } catch (const berth::error& failure) {
      ::_exit(std::string_view{failure.what()}.find("fork()") == std::string_view::npos);
    }
    ::_exit(2);
  }
  int status = -1;
  ::waitpid(fork, &status, 0);
  CHECK(status == 0);
  send(echo, "right");
  CHECK(receive(echo, 5) == "right");
}
