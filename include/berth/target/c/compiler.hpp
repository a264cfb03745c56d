// Builds generated C with the compiler that a target names.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/build_folder.hpp>
#include <berth/os/host_code.hpp>
#include <berth/os/tool.hpp>
#include <berth/target/kernel_cache.hpp>
#include <berth/target/target.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

class c_compiler {
public:
  c_compiler(const target& chosen, bool fast_math)
      : program_(chosen.get("compiler").value_or("")),
        output_(chosen.get("output").value_or("")),
        keep_(chosen.get("keep").value_or("")),
        time_limit_(static_cast<double>(chosen.number("time_limit"))),
        own_flags_{"-std=c11",
                   "-O2",
                   "-ffreestanding",
                   "-fno-math-errno",
                   "-fno-stack-protector",
                   "-falign-loops=64",
                   fast_math ? "-ffp-contract=fast" : "-ffp-contract=off",
                   "-w"},
        given_flags_(chosen.list("flags")) {
    // A cached binary would hide this until the next new kernel.
    if (time_limit_ <= 0) {
      fail(errc::invalid_argument,
           {"the c kind's time_limit must be 1 second or more, not ", chosen.number("time_limit")});
    }
    if (output_ == "shared") {
      own_flags_.insert(own_flags_.end(), {"-fPIC", "-shared"});
    } else if (output_ == "object") {
      own_flags_.emplace_back("-c");
    } else if (output_ != "source") {
      fail(errc::invalid_argument,
           {"the c kind's output is source, object or shared, but not '", output_, "'"});
    }
  }

  /// For people, and for those who build the source themselves.
  [[nodiscard]] std::string options() const {
    std::string all;
    for (const std::vector<std::string>* flags : {&own_flags_, &given_flags_}) {
      for (const std::string& flag : *flags) {
        append_listed(all, {flag}, " ");
      }
    }
    return all;
  }

  /// The bytes of the object or shared object, or nothing if the source is the output.
  [[nodiscard]] std::string build(const std::string& source) const {
    if (output_ == "source") return {};
    const kernel_cache cache{cache_folder_from_environment()};
    const std::optional<std::string> path = find_tool(program_);
    const std::string key = key_of(source, path.value_or(""));
    // Whoever keeps the files wants to see them.
    if (path && keep_.empty()) {
      if (std::optional<std::string> found = cache.find(key)) return std::move(*found);
    }
    try {
      std::string binary = run(source);
      cache.store(key, binary);
      return binary;
    } catch (const error& failure) {
      if (path || failure.code() == errc::unsupported) throw;
      fail(failure.code(),
           {failure.what(), "\nInstall a C compiler, or name one with the attribute 'compiler'"});
    }
  }

private:
  [[nodiscard]] std::string key_of(std::string_view source, const std::string& path) const {
    std::string flags;
    for (const std::string& flag : given_flags_) {
      append_counted(flags, flag);
    }
    const bool is_for_this_processor = flags.find("native") != std::string::npos;
    return cache_key({"c", source, options(), flags, file_stamp(path),
                      is_for_this_processor ? processor_features() : ""});
  }

  [[nodiscard]] std::string run(const std::string& source) const {
    if (!keep_.empty()) return run_in(temporary_folder{keep_}, source);
    return in_build_folder([&](const temporary_folder& files) { return run_in(files, source); });
  }

  [[nodiscard]] std::string run_in(const temporary_folder& files, const std::string& source) const {
    const char* const made = output_ == "object" ? "kernel.o" : "kernel.so";
    std::vector<std::string> command{program_};
    command.insert(command.end(), own_flags_.begin(), own_flags_.end());
    command.insert(command.end(), {"-o", files.path(made), files.write("kernel.c", source)});
    // These come last, so that they overrule the others, and may name libraries.
    command.insert(command.end(), given_flags_.begin(), given_flags_.end());
    run_tool(command, files, {.folder = ".", .time_limit = time_limit_});

    std::string binary = has_file(files.path(made)) ? files.read(made) : "";
    if (binary.empty()) {
      fail(errc::compile_failed,
           {"'", program_, "' reported success, but wrote no ", made, ". Is it a C compiler?"});
    }
    // The cache would keep it for good.
    if (is_cut_elf(binary)) {
      fail(errc::compile_failed,
           {"'", program_, "' reported success, but its ", made, " is cut short. Try again"});
    }
    return binary;
  }

  std::string program_;
  std::string output_;
  std::string keep_;
  double time_limit_;
  std::vector<std::string> own_flags_;
  std::vector<std::string> given_flags_;
};

}  // namespace berth::detail
