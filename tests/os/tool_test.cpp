// run_tool and temporary_folder, with scripts that stand in for tools.
#include <berth/os/tool.hpp>

#include <sys/resource.h>
#include <sys/time.h>

#include <csignal>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "os/stand_in_tools.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::run_tool;
using test::check_error;
using test::script;

/// No test may leave a descriptor or a child behind.
struct tidy {
  ~tidy() {
    CHECK(test::open_descriptors() == descriptors);
    CHECK_FALSE(test::has_children());
  }

  test::scratch_folder folder;
  int descriptors = test::open_descriptors();
};

class signal_setting {
public:
  signal_setting(int signal, void (*handler)(int), int flags = 0) : signal_(signal) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    ::sigaction(signal, &action, &before_);
  }
  ~signal_setting() { ::sigaction(signal_, &before_, nullptr); }

private:
  int signal_;
  struct sigaction before_ {};
};

std::string random_bytes(std::mt19937& random, std::size_t count, unsigned least) {
  std::string bytes(count, ' ');
  for (char& byte : bytes) {
    byte = static_cast<char>(least + random() % (256 - least));
  }
  return bytes;
}

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

void check_each_ending(const test::scratch_folder& folder) {
  CHECK(run_tool({"cat"}, {.input = "said"}).output == "said");
  check_error(errc::compile_failed, {"failed with status 3:\nline 7: no such type"}, [&] {
    run_tool({script(folder, "fails", "echo line 7: no such type >&2; exit 3")});
  });
  check_error(errc::compile_failed, {"crashes' crashed with SIGSEGV:\nlast words"}, [&] {
    run_tool({script(folder, "crashes", "ulimit -c 0; echo last words >&2; kill -SEGV $$")});
  });
  check_error(errc::compile_failed, {"was killed by SIGTERM"},
              [&] { run_tool({script(folder, "killed", "kill -TERM $$")}); });
  check_error(errc::compile_failed, {"'sleep' was stopped at its time limit of 0.05 s"}, [&] {
    run_tool({"sleep", "100"}, {.time_limit = 0.05});
  });
  const std::string plain = folder.put("plain", "echo a shell ran this\n");
  ::chmod(plain.c_str(), 0700);
  check_error(errc::compile_failed, {"neither a program"}, [&] { run_tool({plain}); });
}

}  // namespace

TEST_CASE_METHOD(tidy, "arguments reach the tool as they are", "[tool]") {
  std::vector<std::string> words{"", "a b", "$(exit 1)", "; exit 1", "*", "'\"\\", "$HOME\n"};
  std::mt19937 random{1};
  for (int count = 0; count < 200; ++count) {
    words.push_back(random_bytes(random, random() % 40, 1));
  }
  std::string expected;
  for (const std::string& word : words) {
    expected += word + '\0';
  }
  words.insert(words.begin(), {"printf", "%s\\0"});
  CHECK(run_tool(words).output == expected);

  // The command in an error means the same to a shell.
  CHECK(run_tool({"sh"}, {.input = berth::detail::command_text(words)}).output == expected);
}

TEST_CASE_METHOD(tidy, "each way of ending has its own error", "[tool]") {
  check_each_ending(folder);
  check_error(errc::device_failed, {"only on stdout", "The command was: ", " 'a b'"}, [&] {
    run_tool({script(folder, "tool", "echo only on stdout; exit 1"), "a b"},
             {.failure = errc::device_failed});
  });
  const berth::process_result result =
      run_tool({script(folder, "tool", "echo a; echo b >&2; exit 9")}, {.allows_any_status = true});
  CHECK(result.end.status == 9);
  CHECK(result.output == "a\n");
  CHECK(result.messages == "b\n");
  CHECK(result.end.peak_bytes > 100'000);
}

TEST_CASE_METHOD(tidy, "a tool that cannot start says why", "[tool]") {
  const auto check_start = [](const std::string& program, const char* reason) {
    check_error(errc::compile_failed, {"cannot run '" + program + "'", reason},
                [&] { run_tool({program}); });
  };
  check_start("berth-has-no-such-tool", "not found in PATH");
  check_start(folder.path("absent"), "no such file");
  check_start(folder.put("text", "#!/bin/sh\n"), "is not an executable file");
  check_start(folder.path(""), "is not an executable file");
  ::chmod(folder.put("orphan", "#!/no/such/interpreter\n").c_str(), 0700);
  check_start(folder.path("orphan"), "interpreter");
  check_error(errc::compile_failed, {"working folder", "absent"},
              [&] { run_tool({"true"}, {.folder = folder.path("absent")}); });

  check_error(errc::invalid_argument, {"must name its program"}, [] { run_tool({}); });
  check_error(errc::invalid_argument, {"null character"}, [] {
    run_tool({"true", std::string{"a\0b", 3}});
  });
  check_error(errc::invalid_argument, {"above 0"}, [] { run_tool({"true"}, {.time_limit = 0}); });
  CHECK_FALSE(berth::find_tool("berth-has-no-such-tool"));
  CHECK(berth::find_tool("sh").value().ends_with("/bin/sh"));
}

TEST_CASE_METHOD(tidy, "large input and output do not deadlock", "[tool]") {
  std::mt19937 random{2};
  for (const std::size_t size : {0u, 1u, 65'536u, 65'537u, 3'000'000u}) {
    const std::string input = random_bytes(random, size, 0);
    CHECK((run_tool({"tee", "/dev/stderr"}, {.input = input}).output == input));
  }
  const std::string loud =
      script(folder, "loud", "exec >&2; echo first; head -c 5000000 /dev/zero; echo last");
  const std::string messages = run_tool({loud}).messages;
  CHECK(messages.starts_with("first\n"));
  CHECK(messages.ends_with("last\n"));
  CHECK(messages.find("[4983627 bytes are left out]") != std::string::npos);
}

TEST_CASE_METHOD(tidy, "output has a limit", "[tool]") {
  check_error(errc::compile_failed, {"more than its limit of 100000 bytes"},
              [] { run_tool({"yes"}, {.output_limit = 100'000}); });
  CHECK(run_tool({"printf", "1234"}, {.output_limit = 4}).output == "1234");
  check_error(errc::compile_failed, {"limit of 3 bytes"}, [] {
    run_tool({"printf", "1234"}, {.output_limit = 3});
  });
}

TEST_CASE_METHOD(tidy, "a tool need not read its input", "[tool]") {
  const signal_setting deadly{SIGPIPE, SIG_DFL};
  const std::string input(2'000'000, 'x');
  CHECK(run_tool({"head", "-c", "3"}, {.input = input}).output == "xxx");
  const std::string deaf = script(folder, "deaf", "exec <&-; sleep 0.05; echo done");
  CHECK(run_tool({deaf}, {.input = input}).output == "done\n");
}

TEST_CASE_METHOD(tidy, "the tool's own children end with it", "[tool]") {
  // They close the descriptor by which the system would kill them, so the runner has to.
  const std::string start = "exec 3<&-; sleep 100 & echo $! > child; echo started >&2; ";
  SECTION("at the time limit, though it ignores signals and has closed its pipes") {
    const std::string hangs =
        script(folder, "hangs", "trap '' TERM; " + start + "exec >&- 2>&-; wait");
    check_error(errc::compile_failed, {"time limit of 1 s:\nstarted"},
                [&] { run_tool({hangs}, {.folder = folder.path(""), .time_limit = 1}); });
  }
  SECTION("when it succeeds, though they hold its pipes") {
    run_tool({script(folder, "leaves", start)}, {.folder = folder.path(""), .time_limit = 30});
  }
  CHECK(test::dies(std::stoi(test::contents_of(folder.path("child")))));
}

TEST_CASE_METHOD(tidy, "a tool that never stops talking meets its time limit", "[tool]") {
  check_error(errc::compile_failed, {"time limit"},
              [&] { run_tool({script(folder, "talks", "yes >&2")}, {.time_limit = 0.1}); });
}

TEST_CASE_METHOD(tidy, "variables can be set and removed", "[tool]") {
  const std::string shows = script(folder, "shows", "echo \"$A ${HOME-none} $PATH\"");
  CHECK(run_tool({shows}, {.environment = {"A=1", "A=x=y", "HOME"}}).output ==
        "x=y none " + std::string{std::getenv("PATH")} + "\n");
}

TEST_CASE_METHOD(tidy, "the application's treatment of SIGCHLD does not matter", "[tool]") {
  const auto collect_all = [](int) {
    const int before = errno;
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    errno = before;
  };
  {
    const signal_setting ignored{SIGCHLD, SIG_IGN};
    check_each_ending(folder);
  }
  {
    const signal_setting unwaited{SIGCHLD, SIG_DFL, SA_NOCLDWAIT};
    check_each_ending(folder);
  }
  const signal_setting collected{SIGCHLD, collect_all};
  check_each_ending(folder);
}

TEST_CASE_METHOD(tidy, "blocked, ignored and frequent signals do not matter", "[tool]") {
  SECTION("blocked and ignored") {
    const signal_setting ignored{SIGTERM, SIG_IGN};
    ::sigset_t all;
    ::sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    check_each_ending(folder);
    run_tool({"true"}, {.input = std::string(1'000'000, 'x')});
    ::sigset_t pending;
    ::sigpending(&pending);
    CHECK_FALSE(::sigismember(&pending, SIGPIPE));
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  SECTION("frequent") {
    const signal_setting interrupting{SIGALRM, [](int) {}};
    const ::itimerval often{{0, 300}, {0, 300}};
    const ::itimerval never{};
    ::setitimer(ITIMER_REAL, &often, nullptr);
    check_each_ending(folder);
    ::setitimer(ITIMER_REAL, &never, nullptr);
  }
}

TEST_CASE_METHOD(tidy, "a tool gets none of the application's files", "[tool]") {
  const berth::detail::file_handle inheritable{::fcntl(1, F_DUPFD, 50)};
  const std::string path = "/proc/self/fd/" + std::to_string(inheritable.descriptor());
  CHECK(run_tool({"test", "-e", path}, {.allows_any_status = true}).end.status == 1);
}

TEST_CASE_METHOD(tidy, "the application may lack standard streams or descriptors", "[tool]") {
  const ::pid_t application = ::fork();
  if (application == 0) {
    ::closefrom(0);
    const bool works = run_tool({"cat"}, {.input = "said"}).output == "said";
    const ::rlimit few{6, 6};
    ::setrlimit(RLIMIT_NOFILE, &few);
    try {
      run_tool({"true"});
    } catch (const berth::error& failure) {
      const std::string_view message = failure.what();
      ::_exit(works && message == "cannot run 'true': Too many open files" ? 0 : 1);
    }
    ::_exit(2);
  }
  int status = -1;
  ::waitpid(application, &status, 0);
  CHECK(status == 0);
}

TEST_CASE_METHOD(tidy, "many threads run tools at once", "[tool]") {
  const signal_setting children{SIGCHLD, GENERATE(as<void (*)(int)>{}, SIG_DFL, SIG_IGN)};
  std::vector<int> right(8);
  std::vector<std::thread> threads;
  for (std::size_t thread = 0; thread < right.size(); ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < 10; ++round) {
        const std::string name = std::to_string(thread) + "-" + std::to_string(round);
        const std::string tool = script(folder, name, "cat; exit " + std::to_string(round));
        const auto result = run_tool({tool}, {.input = name, .allows_any_status = true});
        right[thread] += result.output == name && result.end.status == round;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(right == std::vector<int>(8, 10));
}

TEST_CASE_METHOD(tidy, "a C compiler runs in a temporary folder", "[tool]") {
  const berth::temporary_folder files;
  files.write("twice.c", "int twice(int x) { return 2 * x; }");
  berth::run_tool({"cc", "-O2", "-c", "twice.c"}, files, {.time_limit = 60});
  const std::string object = files.read("twice.o");
  CHECK(object.starts_with("\177ELF"));
}

TEST_CASE_METHOD(tidy, "a temporary folder is private, and leaves nothing", "[tool]") {
  const std::string outside = folder.put("outside", "safe");
  std::string path;
  {
    berth::temporary_folder first;
    const berth::temporary_folder files = std::move(first);
    path = files.path();
    struct stat status {};
    ::stat(path.c_str(), &status);
    CHECK((status.st_mode & 0777) == 0700);
    const std::string litters = script(
        folder, "litters", "mkdir -p a/b; ln -s \"$1\" a/link; touch a/b/c; chmod 0 a/b; mktemp");
    CHECK(run_tool({litters, folder.path("")}, files).output.starts_with(path));
    check_error(errc::io_failed, {path + "/absent"}, [&] { (void)files.read("absent"); });
    check_error(errc::invalid_argument, {"'../x'"}, [&] { files.write("../x", ""); });
  }
  CHECK_FALSE(exists(path));
  CHECK(test::contents_of(outside) == "safe");
}

TEST_CASE_METHOD(tidy, "a temporary folder is kept on request, and errors say where", "[tool]") {
  std::string source;
  {
    const berth::temporary_folder files{folder.path("new/place")};
    source = files.write("kernel.c", "text");
    check_error(errc::compile_failed, {"kept in " + files.path()},
                [&] { run_tool({"false"}, files); });
  }
  CHECK(source.starts_with(folder.path("new/place/")));
  CHECK(test::contents_of(source) == "text");
  check_error(errc::io_failed, {"temporary folder in", source},
              [&] { const berth::temporary_folder files{source}; });
}
