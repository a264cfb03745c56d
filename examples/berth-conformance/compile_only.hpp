// Compiles kernels for a target that needs no device here, and keeps what the compiler made.
#pragma once

#include <berth/ir/print.hpp>
#include <berth/os/directory.hpp>
#include <berth/os/file.hpp>
#include <berth/os/tool.hpp>
#include <berth/target.hpp>
#include <berth/target/c_kind.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/opencl_kind.hpp>

#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

struct compile_options {
  std::string target;
  std::string keep;  ///< A folder, or empty.
  std::string opencl_compiler = "clang";
};

class kernel_compiler {
public:
  /// Throws unless the target's kind generates code.
  explicit kernel_compiler(compile_options options)
      : options_(std::move(options)), target_(berth::parse_target(options_.target)) {
    if (!is("c") && !is("cuda") && !is("opencl")) {
      throw berth::error{berth::errc::invalid_argument,
                         "the kind '" + std::string{target_.kind()} +
                             "' has no compiler. Give a target of the kind c, cuda or opencl"};
    }
    if (is("c") && target_.get("output") == "source") {
      throw berth::error{berth::errc::invalid_argument,
                         "-output=source compiles nothing. Ask for object or shared"};
    }
    if (!options_.keep.empty()) {
      berth::detail::make_folders(options_.keep);
      berth::detail::check_writable(options_.keep + "/kernel");
    }
  }

  /// Prints a line for the kernel, unless it is compiled already. Throws what the compiler says of
  /// it.
  void add(const berth::ir::function& kernel) {
    const std::lock_guard lock{mutex_};
    std::string listing = berth::ir::to_string(kernel);
    if (seen_.contains(listing)) return;
    const std::string stem = file_stem(kernel);
    std::printf("%-32s ", stem.c_str());
    std::fflush(stdout);
    try {
      const berth::artifact made = compile(kernel);
      keep(stem + source_ending(), made.source);
      keep(stem + binary_ending(), made.binary);
      std::printf("%zu bytes\n", made.binary.size());
      seen_.insert(std::move(listing));
    } catch (const berth::error&) {
      std::puts("FAILED");
      throw;
    }
  }

  [[nodiscard]] std::size_t count() const { return seen_.size(); }
  [[nodiscard]] const berth::target& target() const { return target_; }

private:
  [[nodiscard]] bool is(std::string_view kind) const { return target_.kind() == kind; }

  [[nodiscard]] berth::artifact compile(const berth::ir::function& kernel) const {
    if (is("cuda")) return berth::generate<berth::kinds::cuda>(kernel, target_);
    return is("c") ? berth::generate<berth::kinds::c>(kernel, target_) : compile_opencl(kernel);
  }

  /// OpenCL's own compiler comes with a device, so clang stands in for it.
  [[nodiscard]] berth::artifact compile_opencl(const berth::ir::function& kernel) const {
    berth::artifact made = berth::generate<berth::kinds::opencl>(kernel, target_);
    made.binary =
        berth::run_tool({options_.opencl_compiler, "-x", "cl", "-cl-std=CL1.2", "--target=spir64",
                         "-emit-llvm", "-O0", "-w", "-c", "-", "-o", "-"},
                        {.input = made.source})
            .output;
    return made;
  }

  /// Numbered, since one name serves several types.
  [[nodiscard]] std::string file_stem(const berth::ir::function& kernel) const {
    const std::size_t number = seen_.size() + 1;
    std::string stem = (number < 10 ? "0" : "") + std::to_string(number) + "-";
    for (const char letter : kernel.name) {
      if (letter != ' ') stem += letter;
    }
    return stem;
  }

  [[nodiscard]] const char* source_ending() const {
    if (is("cuda")) return ".cu";
    return is("c") ? ".c" : ".cl";
  }

  [[nodiscard]] const char* binary_ending() const {
    if (is("cuda")) return target_.get("arch").value_or("").starts_with("sm_") ? ".cubin" : ".ptx";
    if (is("c")) return target_.get("output") == "object" ? ".o" : ".so";
    return ".bc";
  }

  void keep(const std::string& name, std::string_view contents) const {
    if (options_.keep.empty()) return;
    berth::detail::output_file file{options_.keep + "/" + name};
    file.write(contents);
    file.commit();
  }

  compile_options options_;
  berth::target target_;
  std::mutex mutex_;
  std::set<std::string> seen_;
};
