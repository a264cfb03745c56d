// NVIDIA's run-time compiler, declared without its header. It needs no driver and no GPU.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/list.hpp>
#include <berth/os/loaded_once.hpp>
#include <berth/os/process.hpp>
#include <berth/os/shared_library.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// This is the type of nvrtc.h, so it may come before or after this header.
struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier)

namespace berth::detail::nvrtc {

using program = ::_nvrtcProgram*;
using status = int;

inline constexpr status success = 0;
inline constexpr status out_of_memory = 1;

struct functions {
  status (*version)(int*, int*);
  status (*count_architectures)(int*);
  status (*get_architectures)(int*);
  const char* (*error_text)(status);
  status (*create)(program*, const char*, const char*, int, const char* const*, const char* const*);
  status (*destroy)(program*);
  status (*compile)(program, int, const char* const*);
  status (*log_size)(program, std::size_t*);
  status (*get_log)(program, char*);
  status (*ptx_size)(program, std::size_t*);
  status (*get_ptx)(program, char*);
  status (*cubin_size)(program, std::size_t*);
  status (*get_cubin)(program, char*);
};

/// `library.bind(pointer, name)` is called for each function.
template <class Library>
BERTH_DETAIL_COLD functions functions_of(const Library& library) {
  functions api{};
  library.bind(api.version, "nvrtcVersion");
  library.bind(api.count_architectures, "nvrtcGetNumSupportedArchs");
  library.bind(api.get_architectures, "nvrtcGetSupportedArchs");
  library.bind(api.error_text, "nvrtcGetErrorString");
  library.bind(api.create, "nvrtcCreateProgram");
  library.bind(api.destroy, "nvrtcDestroyProgram");
  library.bind(api.compile, "nvrtcCompileProgram");
  library.bind(api.log_size, "nvrtcGetProgramLogSize");
  library.bind(api.get_log, "nvrtcGetProgramLog");
  library.bind(api.ptx_size, "nvrtcGetPTXSize");
  library.bind(api.get_ptx, "nvrtcGetPTX");
  library.bind(api.cubin_size, "nvrtcGetCUBINSize");
  library.bind(api.get_cubin, "nvrtcGetCUBIN");
  return api;
}

struct output {
  std::string binary;  ///< A cubin, or PTX if the options name a `compute_` architecture.
  std::string log;
};

/// Any number of threads may use one.
class compiler {
public:
  /// Throws `errc::no_device` if the library cannot be loaded.
  BERTH_DETAIL_COLD explicit compiler(const std::string& library)
      : library_(library), api_(functions_of(library_)) {
    check("nvrtcVersion", api_.version(&major_, &minor_));
    int count = 0;
    check("nvrtcGetNumSupportedArchs", api_.count_architectures(&count));
    architectures_.resize(static_cast<std::size_t>(count));
    check("nvrtcGetSupportedArchs", api_.get_architectures(architectures_.data()));
    identity_ = text({library, " ", major_, ".", minor_});
    if (library.find('/') != std::string::npos) load_builtins(library);
  }

  [[nodiscard]] int major_version() const { return major_; }
  [[nodiscard]] std::string name() const { return text({"NVRTC ", major_, ".", minor_}); }
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// Such as 75 for sm_75.
  [[nodiscard]] const list<int>& architectures() const { return architectures_; }

  /// The newest architecture that it knows, up to `limit`. 0 if there is none.
  [[nodiscard]] int newest_architecture(int limit) const {
    int newest = 0;
    for (const int known : architectures_) {
      if (known <= limit && known > newest) newest = known;
    }
    return newest;
  }

  /// Spaces separate the options. Throws `errc::compile_failed` with the log.
  [[nodiscard]] BERTH_DETAIL_COLD output compile(const std::string& source,
                                                 std::string_view options) const {
    list<std::string> words;
    while (!options.empty()) {
      const std::string_view word = take_until(options, ' ');
      if (!word.empty()) words.push_back(text({word}));
    }
    list<const char*> pointers;
    for (const std::string& word : words) {
      pointers.push_back(word.c_str());
    }

    owned_program unit{api_};
    check("nvrtcCreateProgram",
          api_.create(&unit.handle, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const status result =
        api_.compile(unit.handle, static_cast<int>(pointers.size()), pointers.data());
    output made;
    made.log =
        text({trimmed(fetch("nvrtcGetProgramLog", unit, api_.log_size, api_.get_log).c_str())});
    check("nvrtcCompileProgram", result, made.log);
    made.binary = fetch("nvrtcGetCUBIN", unit, api_.cubin_size, api_.get_cubin);
    if (made.binary.empty()) {
      made.binary = fetch("nvrtcGetPTX", unit, api_.ptx_size, api_.get_ptx).c_str();
    }
    return made;
  }

private:
  struct owned_program {
    explicit owned_program(const functions& library) : api(library) {}
    owned_program(const owned_program&) = delete;
    owned_program& operator=(const owned_program&) = delete;

    ~owned_program() {
      if (handle) api.destroy(&handle);
    }

    const functions& api;
    program handle = nullptr;
  };

  /// NVRTC asks the loader for this library, which the loader may not find in NVRTC's own folder.
  BERTH_DETAIL_COLD void load_builtins(std::string_view library) const {
    const std::string_view folder = library.substr(0, library.rfind('/'));
    try {
      const shared_library kept{text({folder, "/libnvrtc-builtins.so.", major_, ".", minor_})};
    } catch (const error&) {
      // It may be elsewhere. If not, NVRTC's log says so.
    }
  }

  BERTH_DETAIL_COLD void check(const char* call, status result, std::string_view log = {}) const {
    if (result == success) return;
    fail(result == out_of_memory ? errc::out_of_memory : errc::compile_failed,
         {call, " failed with ", api_.error_text(result), log.empty() ? "" : ":\n", log});
  }

  BERTH_DETAIL_COLD std::string fetch(const char* call, const owned_program& unit,
                                      status (*measure)(program, std::size_t*),
                                      status (*get)(program, char*)) const {
    std::size_t bytes = 0;
    check(call, measure(unit.handle, &bytes));
    std::string contents(bytes, '\0');
    if (bytes != 0) check(call, get(unit.handle, contents.data()));
    return contents;
  }

  shared_library library_;
  functions api_;
  int major_ = 0;
  int minor_ = 0;
  list<int> architectures_;
  std::string identity_;
};

inline constexpr int oldest_major = 12;
inline constexpr int newest_major = 13;

inline std::string_view chosen_library() {
  return environment_value("BERTH_NVRTC_LIBRARY");
}

inline bool is_turned_off() {
  return lowered(chosen_library()) == "off";
}

/// Where NVRTC may be, with the best first. A `major` version of 0 stands for any.
BERTH_DETAIL_COLD inline list<std::string> places_of(std::int64_t major) {
  if (!chosen_library().empty()) return {text({chosen_library()})};
  list<std::string> places;
  const std::int64_t last = major == 0 ? oldest_major : major;
  for (std::int64_t version = major == 0 ? newest_major : major; version >= last; --version) {
    const std::string name = text({"libnvrtc.so.", version});
    places.push_back(name);
    // The toolkit's installer leaves it to the user to tell the loader about its folder.
    for (const std::string_view root :
         {environment_value("CUDA_HOME"), environment_value("CUDA_PATH"),
          std::string_view{"/usr/local/cuda"}}) {
      if (root.starts_with('/')) places.push_back(text({root, "/lib64/", name}));
    }
  }
  return places;
}

/// The newest NVRTC, or that of one `major` version. Throws `errc::no_device` with the reason.
BERTH_DETAIL_COLD inline const compiler& find(std::int64_t major = 0) {
  if (is_turned_off()) fail(errc::no_device, {"BERTH_NVRTC_LIBRARY turns NVRTC off"});
  std::string reason;
  for (const std::string& place : places_of(major)) {
    try {
      const compiler& found = loaded_once<compiler>(place);
      if (major == 0 || found.major_version() == major) return found;
      reason = text({place, " is ", found.name(), ", not version ", major});
    } catch (const error& absence) {
      if (reason.empty()) reason = absence.what();
    }
  }
  fail(errc::no_device, {reason});
}

}  // namespace berth::detail::nvrtc
