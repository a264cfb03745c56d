// Builds and launches the application's OpenCL C.
#pragma once

#include <berth/interop/opencl.hpp>
#include <berth/interop/source_kernel.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {
namespace cl {

/// What the driver says of one parameter.
struct source_parameter {
  source_argument::sort what = source_argument::sort::value;
  bool is_const = false;
  std::string type;  ///< Such as "float", also for a pointer to it.
};

struct source_program {
  owned_kernel handle;
  size parameter_count = 0;
  list<source_parameter> parameters;  ///< Empty if the driver does not describe them.
  source_limits limits;
  compiled_forms forms{};
};

/// Before any argument is set, since the driver counts those that are local too.
inline source_limits limits_of(const opened_device& on, kernel code) {
  const auto of_kernel = [&](word what, auto value) {
    check("clGetKernelWorkGroupInfo", on.driver.api.get_kernel_work_group_info(
                                          code, on.id, what, sizeof value, &value, nullptr));
    return value;
  };
  const auto items = static_cast<std::int64_t>(of_kernel(kernel_work_group_size, size{0}));
  const std::uint64_t own = of_kernel(kernel_local_mem_size, std::uint64_t{0});
  const std::uint64_t all = shared_bytes_of(on);
  constexpr std::int64_t most = grid_walker::most_items;
  return {{items, on.groups.sizes}, {most, most, most}, own < all ? all - own : 0};
}

inline list<source_parameter> parameters_of(const driver& source, kernel code, word count) {
  list<source_parameter> all(count);
  for (word at = 0; at < count; ++at) {
    const auto ask = [&](word what, size bytes, void* value, size* needed = nullptr) {
      return source.api.get_kernel_arg_info(code, at, what, bytes, value, needed);
    };
    word space = 0;
    flags qualifiers = 0;
    if (ask(kernel_arg_address_qualifier, sizeof space, &space) != success ||
        ask(kernel_arg_type_qualifier, sizeof qualifiers, &qualifiers) != success) {
      return {};
    }
    const bool is_constant = space == kernel_arg_address_constant;
    if (is_constant || space == kernel_arg_address_global)
      all[at].what = source_argument::sort::view;
    if (space == kernel_arg_address_local) all[at].what = source_argument::sort::shared;
    all[at].is_const = is_constant || (qualifiers & kernel_arg_type_const) != 0;
    const std::string type =
        as_text(query_bytes("clGetKernelArgInfo", [&](size bytes, void* value, size* needed) {
          return ask(kernel_arg_type_name, bytes, value, needed);
        }));
    all[at].type = trimmed(std::string_view{type}.substr(0, type.find('*')));
  }
  return all;
}

/// Vectors, structs and other names are taken on trust, and a pointer to bytes fits any view.
inline bool has_type(const source_parameter& parameter, const source_argument& given) {
  constexpr std::string_view names[] = {"uchar",  "char",   "short", "int",   "long",
                                        "uchar",  "ushort", "uint",  "ulong", "half",
                                        "ushort", "float",  "double"};
  if (!given.type || parameter.type == names[static_cast<int>(*given.type)]) return true;
  if (given.what == source_argument::sort::view && parameter.type.ends_with("char")) return true;
  if (*given.type == scalar_type::half && parameter.type == "ushort") return true;
  for (const std::string_view name : names) {
    if (parameter.type == name) return false;
  }
  return true;
}

/// A view as a cl_mem that begins at its first element. A sub-buffer must be aligned far more
/// coarsely than elements are, so some views get a copy.
class window {
public:
  window() = default;

  window(visit& inside, const native_argument& given)
      : whole_(static_cast<memory>(given.memory)),
        offset_(static_cast<size>(given.view.offset)),
        bytes_(static_cast<size>(bytes_in(given.view))) {
    const driver& source = inside.on.driver;
    if (bytes_ == memory_fact<size>(source, whole_, mem_size)) return;

    // Some drivers make a misaligned one, and then refuse the launch or compute wrongly.
    const std::uint64_t alignment = inside.on.sub_buffer_alignment;
    if (alignment != 0 && offset_ % alignment == 0) {
      const size region[] = {offset_, bytes_};
      status result = success;
      part_ = {source,
               source.api.create_sub_buffer(whole_, 0, buffer_create_type_region, region, &result)};
      if (result == success) return;
    }
    part_ = allocate(inside.on, bytes_);
    is_copy_ = true;
    inside.add("clEnqueueCopyBuffer", source.api.enqueue_copy_buffer, whole_, part_.get(), offset_,
               size{0}, bytes_);
  }

  [[nodiscard]] memory get() const { return part_.get() ? part_.get() : whole_; }

  void write_back(visit& inside) const {
    if (!is_copy_) return;
    inside.add("clEnqueueCopyBuffer", inside.on.driver.api.enqueue_copy_buffer, part_.get(), whole_,
               size{0}, offset_, bytes_);
  }

private:
  memory whole_ = nullptr;
  size offset_ = 0;
  size bytes_ = 0;
  owned_memory part_;  ///< The driver keeps it until its commands are done.
  bool is_copy_ = false;
};

}  // namespace cl

template <>
struct source_language<opencl> {
  using program = cl::source_program;
  using arguments = list<source_argument>;

  static std::string variant(const arguments&) { return {}; }

  /// Never from the disk cache: the source may include files, and a binary describes no parameters.
  static program build(const cl::opened_device& on, const target&,
                       const source_kernel<opencl>& kernel, const arguments&) {
    on.driver.require_usable();
    artifact code;
    code.source = kernel.source;
    code.options = text({kernel.options, " -cl-kernel-arg-info"});
    const cl::owned_program built = cl::program_builder{on, code}.from_source();
    cl::status result = cl::success;
    cl::owned_kernel handle{
        on.driver, on.driver.api.create_kernel(built.get(), kernel.entry.c_str(), &result)};
    if (result != cl::success) {
      fail(errc::compile_failed,
           {"its source has no kernel of that name (", cl::failure_text("clCreateKernel", result),
            "). Give the name of its `kernel` function"});
    }
    cl::word count = 0;
    cl::check("clGetKernelInfo", on.driver.api.get_kernel_info(handle.get(), cl::kernel_num_args,
                                                               sizeof count, &count, nullptr));
    list<cl::source_parameter> parameters = cl::parameters_of(on.driver, handle.get(), count);
    const source_limits limits = cl::limits_of(on, handle.get());
    return {std::move(handle), count, std::move(parameters), limits};
  }

  static void check(const program& code, const arguments& given, std::span<any_argument> views) {
    if (code.parameter_count != given.size()) {
      fail(errc::invalid_argument,
           {"it has ", code.parameter_count, " parameters, but the launch gives ", given.size(),
            ". Pass one argument for each"});
    }
    constexpr const char* sorts[] = {"a buffer", "a value", "berth::shared_bytes"};
    for (std::size_t slot = 0; slot < code.parameters.size(); ++slot) {
      const cl::source_parameter& wanted = code.parameters[slot];
      const auto refuse = [&](text_pieces reason) {
        fail(errc::invalid_argument,
             {argument_text(static_cast<int>(slot) + 1, views[slot].label), text(reason)});
      };
      if (wanted.what != given[slot].what) {
        refuse({" is ", sorts[static_cast<int>(given[slot].what)], ", but the parameter takes ",
                sorts[static_cast<int>(wanted.what)]});
      }
      if (!cl::has_type(wanted, given[slot])) {
        refuse({" has the type ", name_of(*given[slot].type), ", but the parameter has ",
                wanted.type, ". Nothing is converted: pass that type"});
      }
      if (given[slot].is_const && !wanted.is_const)
        refuse({" is const, but the parameter is not. Declare it as a pointer to const"});
      if (wanted.is_const) views[slot].is_written = false;
    }
    check_overlaps(views);
  }

  static void launch(cl::visit& inside, program& code, const source_grid& grid,
                     const arguments& given, const native_argument* views) {
    const cl::functions& api = inside.on.driver.api;
    list<cl::window> windows(given.size());
    for (std::size_t slot = 0; slot < given.size(); ++slot) {
      const std::size_t first = first_equal(views, slot);
      if (first == slot && views[slot].memory != nullptr) windows[slot] = {inside, views[slot]};
      const cl::memory handle = windows[first].get();
      const source_argument& each = given[slot];
      const bool is_view = each.what == source_argument::sort::view;
      const void* const value = each.bytes.empty() ? nullptr : each.bytes.data();
      const cl::status result =
          api.set_kernel_arg(code.handle.get(), static_cast<cl::word>(slot),
                             is_view ? sizeof(cl::memory) : each.size, is_view ? &handle : value);
      if (result == cl::success) continue;
      fail(errc::invalid_argument, {"argument ", slot + 1, " of ", each.size,
                                    " bytes: ", cl::failure_text("clSetKernelArg", result)});
    }
    cl::size items[3];
    cl::size group[3];
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      items[dimension] = static_cast<cl::size>(grid.groups[dimension] * grid.group[dimension]);
      group[dimension] = static_cast<cl::size>(grid.group[dimension]);
    }
    code.forms.launch(inside.on, grid.group, grid.groups, [&]() -> const cl::owned_event& {
      return inside.add("clEnqueueNDRangeKernel", api.enqueue_nd_range_kernel, code.handle.get(),
                        static_cast<cl::word>(grid.rank), nullptr, items, group);
    });
    for (std::size_t slot = 0; slot < given.size(); ++slot) {
      if (views[slot].is_written) windows[first_equal(views, slot)].write_back(inside);
    }
  }

private:
  /// OpenCL leaves writes through overlapping windows undefined.
  static void check_overlaps(std::span<const any_argument> views) {
    for (std::size_t a = 0; a < views.size(); ++a) {
      for (std::size_t b = 0; views[a].is_written && b < views.size(); ++b) {
        if (views[b].view.rank == 0 || !overlap(views[a], views[b])) continue;
        if (views[a].memory == views[b].memory && same_elements(views[a].view, views[b].view))
          continue;
        fail(errc::invalid_argument,
             {argument_text(static_cast<int>(a) + 1, views[a].label), " is written and overlaps ",
              argument_text(static_cast<int>(b) + 1, views[b].label),
              ". Pass the same view for both, or write to another buffer"});
      }
    }
  }

  /// A view that is passed twice has one window.
  static std::size_t first_equal(const native_argument* views, std::size_t slot) {
    std::size_t first = 0;
    while (views[first].memory != views[slot].memory ||
           !same_elements(views[first].view, views[slot].view)) {
      ++first;
    }
    return first;
  }
};

}  // namespace berth::detail
