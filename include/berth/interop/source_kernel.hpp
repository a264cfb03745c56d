// A kernel that the application wrote in the device's own language.
#pragma once

#include <berth/interop/arguments.hpp>
#include <berth/interop/outside_call.hpp>
#include <berth/interop/source_grid.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth {

/// OpenCL C for `opencl`, and CUDA C++ for `cuda`. Each queue compiles it at its first launch.
template <Backend B>
struct source_kernel {
  std::string entry;  ///< The kernel's name in `source`. In CUDA it is `extern "C"`.
  std::string source;
  std::string options{};  ///< For the compiler, with spaces between them.
};

/// As an argument, memory that each group shares. OpenCL passes it as a `local` pointer. In CUDA it
/// is no parameter, and sizes the `extern __shared__` array.
struct shared_bytes {
  std::size_t count;
};

namespace detail {

struct source_argument {
  enum class sort : std::uint8_t { view, value, shared };

  sort what = sort::value;
  std::optional<scalar_type> type;  ///< None for a struct.
  std::size_t size = 0;             ///< Of a value, of an element, or of the shared memory.
  bool is_const = false;
  std::string bytes;  ///< Of a value.
};

/// How one backend builds and launches source. A specialization has:
///   program                                    one kernel on one device, with its `limits`
///   variant(arguments)                         what the program depends on besides its text
///   build(device, target, kernel, arguments)   gives a program
///   check(program, arguments, views)           throws if they do not fit; notes views only read
///   launch(visit, program, grid, arguments, views)
template <class B>
struct source_language;

template <class T>
constexpr std::optional<scalar_type> type_if_scalar() {
  if constexpr (Scalar<T>) {
    return scalar_type_of<T>;
  } else {
    return std::nullopt;
  }
}

template <class X>
source_argument describe_argument(X& x) {
  using plain = std::remove_const_t<X>;
  using enum source_argument::sort;
  if constexpr (Buffer<X>) {
    static_assert(!view_for<X>::is_strided,
                  "berth: a pointer cannot stand for a strided view. Copy it into a buffer first, "
                  "or pass the whole buffer and the strides.");
    using element = typename plain::value_type;
    return {view,
            type_if_scalar<element>(),
            sizeof(element),
            std::is_const_v<typename view_for<X>::element_type>,
            {}};
  } else if constexpr (std::is_same_v<plain, shared_bytes>) {
    return {shared, std::nullopt, x.count, false, {}};
  } else {
    static_assert(Element<plain>,
                  "berth: a source kernel's argument is a buffer, a view, a number, a plain struct "
                  "or berth::shared_bytes. Put host data in a buffer first.");
    return {value, type_if_scalar<plain>(), sizeof x, false,
            std::string(reinterpret_cast<const char*>(&x), sizeof x)};
  }
}

template <class Way>
class source_call final : public outside_call {
public:
  using language = source_language<Way>;

  source_call(const source_grid& grid, list<source_argument> arguments)
      : grid_(grid), arguments_(std::move(arguments)) {}

  /// Builds the kernel if the device has not, and holds the arguments against it.
  void prepare(device_state& device, typename traits<Way>::device& opened,
               const source_kernel<Way>& kernel, std::span<any_argument> views) try {
    program_ = &find_program(device, opened, kernel);
    language::check(*program_, arguments_, views);
    grid_.check(program_->limits);
    check_shared_memory();
  } catch (...) {
    rethrow_at({doing()});
  }

private:
  using program = typename language::program;

  void invoke(void* visit, const native_argument* views) override {
    if (grid_.empty()) return;
    language::launch(*static_cast<typename native<Way>::visit*>(visit), *program_, grid_,
                     arguments_, views);
  }

  void check_shared_memory() const {
    std::uint64_t left = program_->limits.shared_bytes;
    for (const source_argument& each : arguments_) {
      if (each.what != source_argument::sort::shared) continue;
      if (each.size > left) {
        fail(errc::unsupported, {"it asks for ", each.size, " shared bytes, but the device has ",
                                 left, " left for a group. Ask for fewer"});
      }
      left -= each.size;
    }
  }

  /// It lives in the device's table of kernels, under all that it was built from.
  program& find_program(device_state& device, typename traits<Way>::device& opened,
                        const source_kernel<Way>& kernel) const {
    static constexpr kernel_code source_code{};
    std::string recipe =
        text({kernel.entry.size(), " ", kernel.options.size(), " ", language::variant(arguments_),
              "\n", kernel.entry, kernel.options, kernel.source});
    const locked lock{device.kernels.adding()};
    loaded_kernel* entry = device.kernels.find_fused(source_code, recipe);
    if (entry == nullptr) {
      if (recipe.find('\0') != std::string::npos)
        fail(errc::invalid_argument, {"its text has a zero byte, where a compiler would stop"});
      owner<loaded_kernel> made{new loaded_kernel};
      made->code = &source_code;
      made->recipe = std::move(recipe);
      made->program.reset(new owned_as<program>{
          [&] { return language::build(opened, device.info.target, kernel, arguments_); }});
      entry = &device.kernels.add(std::move(made));
      device.kernels.built.add(1);
    }
    return static_cast<owned_as<program>&>(*entry->program).object;
  }

  source_grid grid_;
  list<source_argument> arguments_;
  program* program_ = nullptr;
};

template <class B, class Way, class... Arguments>
event submit_source(const scope& within, const source_kernel<Way>& kernel, const source_grid& grid,
                    Arguments&... arguments) {
  std::array<any_argument, sizeof...(Arguments)> views{erased_argument(arguments)...};
  device_state& device = common_device(within, views, "kernel", kernel.entry);
  device.line.refuse_if_inherited();
  const shared<source_call<Way>> made{
      new source_call<Way>{grid, {describe_argument(arguments)...}}};
  made->template bind<Way, B>(device, "kernel", kernel.entry);
  made->prepare(device, opened_as<Way, B>(device, kernel.entry), kernel, views);
  return made->offer(device, views);
}

}  // namespace detail

/// Runs `groups` groups of `group` items each, in the order of its buffers' queue. The last axis is
/// OpenCL's dimension 0 and CUDA's x. A view becomes a pointer to its first element. Throws at once
/// if the source does not compile, or its parameters do not fit the arguments.
template <Executor Ex, Backend B, class Groups, int Rank, class... Arguments>
  requires std::is_same_v<typename detail::given_as<Groups>::type, extent<Rank>>
event launch_source(const Ex& ex, const source_kernel<B>& kernel, const Groups& groups,
                    const extent<Rank>& group, Arguments&&... arguments) {
  using backend = detail::backend_for<Ex, Arguments...>;
  const detail::scope& within = detail::scope_of(ex);
  if constexpr (std::is_void_v<backend>) {
    return {};
  } else if constexpr (!detail::may_go<backend, B>) {
    static_assert(detail::never<B>,
                  "berth: this source is for another backend than its buffers are on. Use buffers "
                  "of that backend, or of an any_of that has it.");
    return {};
  } else if constexpr (detail::has_slot<Groups, Arguments...>) {
    const auto later = [within, kernel, group](const extent<Rank>& count, auto&... given) {
      detail::submit_source<backend>(within, kernel, detail::grid_of(count, group), given...);
    };
    return detail::record_for_later(within, later, groups, detail::kept(arguments)...);
  } else {
    return detail::submit_source<backend>(within, kernel, detail::grid_of(groups, group),
                                          arguments...);
  }
}

}  // namespace berth
