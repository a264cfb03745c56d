// Builds and launches the application's CUDA C++.
#pragma once

#include <berth/interop/cuda.hpp>
#include <berth/interop/source_kernel.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace berth::detail {
namespace cu {

/// The driver would take any bytes for any parameter, so NVRTC holds the two against each other.
/// `id` is a `scalar_type`, or -1 for a type that is taken on trust.
inline constexpr const char* signature_helpers = R"(
#line 1 "berth's check of the arguments"
namespace berth_check {
template <class T> constexpr int id = -1;
template <> constexpr int id<bool> = 0;
template <> constexpr int id<char> = 1;
template <> constexpr int id<signed char> = 1;
template <> constexpr int id<short> = 2;
template <> constexpr int id<int> = 3;
template <> constexpr int id<long> = sizeof(long) == 8 ? 4 : 3;
template <> constexpr int id<long long> = 4;
template <> constexpr int id<unsigned char> = 5;
template <> constexpr int id<unsigned short> = 6;
template <> constexpr int id<unsigned> = 7;
template <> constexpr int id<unsigned long> = sizeof(long) == 8 ? 8 : 7;
template <> constexpr int id<unsigned long long> = 8;
template <> constexpr int id<float> = 11;
template <> constexpr int id<double> = 12;
template <class T> struct facts { enum { pointer = 0, constant = 0, type = id<T>, size = sizeof(T) }; };
template <class T> struct facts<T*> { enum { pointer = 1, constant = 0, type = id<T>, size = 8 }; };
template <class T> struct facts<const T*> : facts<T*> { enum { constant = 1 }; };
template <int N, class F> struct at : facts<char> { enum { count = 0 }; };
template <int N, class P, class... R> struct at<N, void(P, R...)> : at<N - 1, void(R...)> {};
template <class P, class... R> struct at<0, void(P, R...)> : facts<P> {
  enum { count = 1 + sizeof...(R) };
};
}
)";

static_assert(static_cast<int>(scalar_type::int8) == 1 &&
              static_cast<int>(scalar_type::uint8) == 5 &&
              static_cast<int>(scalar_type::float32) == 11);

inline std::string signature_check(const std::string& entry, const list<source_argument>& given) {
  using sort = source_argument::sort;
  std::string checks;
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < given.size(); ++slot) {
    const source_argument& each = given[slot];
    if (each.what == sort::shared) continue;
    const std::string at = text({"berth_check::at<", count++, ", berth_check::entry>::"});
    const auto require = [&](text_pieces condition, text_pieces otherwise) {
      append(checks, {"static_assert(", at, "count == 0 || (", text(condition),
                      "), \"berth: argument ", slot + 1, text(otherwise), "\");\n"});
    };
    if (each.what == sort::view) {
      require({at, "pointer == 1"}, {" is a buffer, but the parameter is no pointer"});
    } else {
      require({at, "pointer == 0 && ", at, "size == ", each.size},
              {" is a value of ", each.size, " bytes, but the parameter is not"});
    }
    if (each.is_const) {
      require({at, "constant == 1"},
              {" is const, but the parameter is not. Declare it as a pointer to const"});
    }
    if (!each.type) continue;
    const bool is_stored = *each.type == scalar_type::half || *each.type == scalar_type::bfloat16;
    const auto id = static_cast<int>(is_stored ? scalar_type::uint16 : *each.type);
    // A pointer to bytes fits any view.
    const std::string or_bytes = text({" || ", at, "type == 1 || ", at, "type == 5"});
    require({at, "type < 0 || ", at, "type == ", id, each.what == sort::view ? or_bytes : ""},
            {" has the type ", name_of(*each.type),
             ", but the parameter has another. Nothing is converted: pass that type"});
  }
  // The name stands once, so a wrong one is one error.
  return text({signature_helpers, "namespace berth_check { using entry = decltype(::", entry,
               "); }\n", "static_assert(berth_check::at<0, berth_check::entry>::count == ", count,
               ", \"berth: the launch gives ", count,
               " arguments, but the kernel has another number of parameters\");\n", checks});
}

struct source_program {
  owned_module image;
  function handle = nullptr;
  source_limits limits{};

  /// What has been asked for. The driver's default is less by the kernel's own shared arrays, so
  /// nothing rests on it. Only the queue changes this.
  size most_shared_bytes = 0;
};

/// The context is current.
inline source_limits limits_of(const opened_device& on, function code) {
  const auto of_device = [&on](int what) { return on.driver.attribute(on.index, what); };
  const auto of_kernel = [&](int what) {
    int value = 0;
    on.where.check("cuFuncGetAttribute", on.where.api().function_attribute(&value, what, code));
    return value;
  };
  const int shared = of_device(device_shared_memory_opt_in) - of_kernel(function_static_shared);
  return {{of_kernel(function_max_threads), on.groups.sizes},
          {on.most_groups, of_device(device_max_grid_x + 1), of_device(device_max_grid_x + 2)},
          static_cast<std::uint64_t>(shared)};
}

}  // namespace cu

template <>
struct source_language<cuda> {
  using program = cu::source_program;
  using arguments = list<source_argument>;

  static std::string variant(const arguments& given) {
    std::string types;
    for (const source_argument& each : given) {
      if (each.what == source_argument::sort::shared) continue;
      append(types, {static_cast<int>(each.what), each.is_const ? "c" : "",
                     each.type ? name_of(*each.type) : "struct", each.size, ","});
    }
    return types;
  }

  static program build(const cu::opened_device& on, const target& device,
                       const source_kernel<cuda>& kernel, const arguments& given) {
    constexpr std::string_view letters =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (kernel.entry.empty() || kernel.entry.find_first_not_of(letters) != std::string::npos)
      fail(errc::invalid_argument, {"its name is no identifier. Give that of the function"});
    const std::string source =
        text({kernel.source, "\n", cu::signature_check(kernel.entry, given)});
    const std::string binary = compile(source, kernel.options, device);
    const cu::current entered{on.where};
    program made{cu::load_image(on, binary)};
    const cu::status result =
        on.where.api().get_function(&made.handle, made.image.get(), kernel.entry.c_str());
    if (result == cu::not_found) {
      fail(errc::compile_failed,
           {"its binary has no kernel of that name. Declare it extern \"C\" __global__"});
    }
    on.where.check("cuModuleGetFunction", result);
    made.limits = cu::limits_of(on, made.handle);
    return made;
  }

  static void check(const program&, const arguments& given, std::span<any_argument>) {
    int count = 0;
    for (const source_argument& each : given) {
      if (each.what != source_argument::sort::shared || ++count == 1) continue;
      fail(errc::invalid_argument,
           {"a CUDA kernel has one block of dynamic shared memory. Pass berth::shared_bytes once"});
    }
  }

  static void launch(cu::visit& inside, program& code, const source_grid& grid,
                     const arguments& given, const native_argument* views) {
    const cu::place& where = inside.on.where;
    list<cu::address> addresses(given.size());
    list<void*> pointers;
    std::size_t shared = 0;
    for (std::size_t slot = 0; slot < given.size(); ++slot) {
      if (given[slot].what == source_argument::sort::shared) {
        shared = given[slot].size;
      } else if (given[slot].what == source_argument::sort::value) {
        pointers.push_back(const_cast<char*>(given[slot].bytes.data()));
      } else {
        addresses[slot] = cu::first_element(views[slot]);
        pointers.push_back(&addresses[slot]);
      }
    }
    if (shared > code.most_shared_bytes) {
      where.check("cuFuncSetAttribute for its shared memory",
                  where.api().set_function_attribute(code.handle, cu::function_max_dynamic_shared,
                                                     static_cast<int>(shared)));
      code.most_shared_bytes = shared;
    }
    const auto narrow = [](auto number) { return static_cast<unsigned>(number); };
    where.check("cuLaunchKernel",
                where.api().launch(code.handle, narrow(grid.groups[0]), narrow(grid.groups[1]),
                                   narrow(grid.groups[2]), narrow(grid.group[0]),
                                   narrow(grid.group[1]), narrow(grid.group[2]), narrow(shared),
                                   inside.on.line.get(), pointers.data(), nullptr));
  }

private:
  /// The disk cache would not notice a change in an included file.
  static std::string compile(const std::string& source, const std::string& options,
                             const target& device) {
    if (text({source, options}).find("include") == std::string::npos)
      return compile_cuda(source, options, device);
    const std::string all = text({"--gpu-architecture=", *device.get("arch"), " ", options});
    return cuda_compiler(device).compile(source, all).binary;
  }
};

}  // namespace berth::detail
