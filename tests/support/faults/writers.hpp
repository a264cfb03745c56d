// Holds a function that writes a file to "whole or not at all", with each step failing in turn.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <berth/core/error.hpp>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <functional>
#include <new>
#include <optional>
#include <string>

#include "io/scratch.hpp"
#include "support/catch.hpp"
#include "support/faults/injector.hpp"

namespace test::faults {

/// A scratch folder under the name that the system gives its files.
struct disk_folder : scratch_folder {
  std::string root = std::filesystem::canonical(path("")).string();

  [[nodiscard]] plan fault(span lasts, long nth, int cause = ENOSPC) const {
    return {site::file, lasts, nth, root.c_str(), cause};
  }
};

/// For a child process. Writing past it kills that, as under `ulimit -f`.
inline void limit_file_length(::rlim_t bytes) {
  const ::rlimit limit{bytes, bytes};
  std::signal(SIGXFSZ, SIG_DFL);
  ::setrlimit(RLIMIT_FSIZE, &limit);
}

class writer_check {
public:
  using writer = std::function<void(const std::string& path)>;

  /// `older` is what the file holds before, if it is there.
  writer_check(const std::string& name, writer write, std::string older = "an older file")
      : name_(name), write_(std::move(write)), older_(std::move(older)) {}

  void run() {
    for (const bool has_older : {false, true}) {
      CAPTURE(name_, has_older);
      before_ = has_older ? std::optional{older_} : std::nullopt;
      restore();
      write_(path_);
      whole_ = contents_of(path_);
      plan network = folder_.fault(span::once, 0, EDQUOT);
      network.has_unnamed_files = false;
      for (const plan& each :
           {folder_.fault(span::once, 0), network, folder_.fault(span::until_caught, 0, EROFS)}) {
        fail_each(each);
      }
    }
    fail_each({site::allocation, span::until_caught});
    limit_length();
    kill_at_each();
  }

private:
  void restore() const {
    std::filesystem::remove(path_);
    if (before_) folder_.put(name_, *before_);
  }

  [[nodiscard]] std::optional<std::string> found() const {
    return std::filesystem::exists(path_) ? std::optional{contents_of(path_)} : std::nullopt;
  }

  void fail_each(plan fault) const {
    const long descriptors = open_descriptors();
    const auto step = [&] { return is_exhaustive() ? 1 : 1 + fault.nth / 64; };
    for (fault.nth = 1; fault.nth == 1 || has_struck(); fault.nth += step()) {
      restore();
      const std::optional<std::string> failure = write_with(fault);
      INFO("call " << fault.nth << ", " << struck_call() << ": " << failure.value_or("no error"));
      REQUIRE((found() == (failure ? before_ : whole_)));
      REQUIRE(folder_.file_count() == (found() ? 1 : 0));
      if (!failure) continue;
      REQUIRE(has_struck());
      if (fault.where != site::file) continue;
      CHECK_THAT(*failure, Catch::Matchers::StartsWith("cannot write '" + path_ +
                                                       "': " + std::strerror(fault.cause)));
    }
    CHECK(fault.nth > 3);
    CHECK(open_descriptors() == descriptors);
  }

  [[nodiscard]] std::optional<std::string> write_with(const plan& fault) const {
    arm(fault);
    try {
      write_(path_);
      disarm();
      return std::nullopt;
    } catch (const std::exception& thrown) {
      disarm();
      return thrown.what();
    }
  }

  void limit_length() const {
    restore();
    const int child = start_child([&] {
      limit_file_length(whole_.size() - 1);
      return write_with({}).value_or("").find("too large") != std::string::npos;
    });
    CHECK(finish_child(child) == 0);
    CHECK((found() == before_));
  }

  void kill_at_each() const {
    for (long nth = 1;; ++nth) {
      restore();
      const int end =
          finish_child(start_child([&] { return !write_with(folder_.fault(span::fatal, nth)); }));
      CAPTURE(nth, end);
      REQUIRE((end == 0 || end == -SIGKILL));
      REQUIRE((found() == (end == 0 ? whole_ : before_)));
      if (end == 0) return;
    }
  }

  std::string name_;
  writer write_;
  std::string older_;
  disk_folder folder_;
  std::string path_ = folder_.root + "/" + name_;
  std::optional<std::string> before_;
  std::string whole_;
};

}  // namespace test::faults
