// The calls that a program would make if it used OpenCL directly.
#include "peers/raw_opencl.hpp"

#if defined(BERTH_BENCH_OPENCL)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "peers/raw_kernels.hpp"

namespace bench {
namespace {

void require(cl_int status) {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error{"a raw OpenCL call failed with error " + std::to_string(status)};
}

template <class Handle>
using owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls an OpenCL function whose last parameter receives the status.
template <class Create, class Handle, class... Arguments>
owned<Handle> make(Create create, cl_int (*release)(Handle), Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const Handle handle = create(arguments..., &status);
  require(status);
  return {handle, release};
}

cl_device_id find_device(std::int64_t number) {
  cl_uint count = 0;
  require(clGetPlatformIDs(0, nullptr, &count));
  std::vector<cl_platform_id> platforms(count);
  require(clGetPlatformIDs(count, platforms.data(), nullptr));
  std::vector<cl_device_id> devices;
  for (const cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    cl_device_id* const added = devices.data() + devices.size() - count;
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, added, nullptr));
  }
  return devices.at(static_cast<std::size_t>(number));
}

}  // namespace

struct raw_opencl::device {
  explicit device(std::int64_t number)
      : id(find_device(number)),
        context(make(clCreateContext, clReleaseContext, nullptr, 1U, &id, nullptr, nullptr)),
        queue(make(clCreateCommandQueue, clReleaseCommandQueue, context.get(), id, 0U)) {
    const char* source = raw_kernels;
    program =
        make(clCreateProgramWithSource, clReleaseProgram, context.get(), 1U, &source, nullptr);
    require(clBuildProgram(program.get(), 1, &id, "-w", nullptr, nullptr));
  }

  [[nodiscard]] owned<cl_mem> allocate(std::size_t bytes) const {
    constexpr cl_mem_flags flags = CL_MEM_READ_WRITE;
    return make(clCreateBuffer, clReleaseMemObject, context.get(), flags, bytes, nullptr);
  }

  void write(std::span<const std::byte> from, cl_mem to) const {
    require(clEnqueueWriteBuffer(queue.get(), to, CL_TRUE, 0, from.size(), from.data(), 0, nullptr,
                                 nullptr));
  }

  void read(cl_mem from, std::span<std::byte> to) const {
    require(clEnqueueReadBuffer(queue.get(), from, CL_TRUE, 0, to.size(), to.data(), 0, nullptr,
                                nullptr));
  }

  cl_device_id id;
  owned<cl_context> context;
  owned<cl_command_queue> queue;
  owned<cl_program> program;
};

namespace {

/// One workload's buffers and kernel. Its arguments are set once, and not at each launch.
class raw_job {
public:
  raw_job(std::shared_ptr<raw_opencl::device> on, const raw_work& how, std::span<std::byte> output)
      : on_(std::move(on)), how_(how), range_(how.range.begin(), how.range.end()), output_(output) {
    if (how.step == raw_step::launch_and_sum) parts_.resize(range_[0]);
    result_ = on_->allocate(parts_.empty() ? output.size() : parts_.size() * sizeof(float));
    if (!range_.empty())
      kernel_ = make(clCreateKernel, clReleaseKernel, on_->program.get(), how.kernel);
    for (const raw_argument& argument : how.arguments) {
      std::visit([this](auto given) { pass(given); }, argument);
    }
    pass(result_.get());
  }

  /// Whether a group may have this many items along the fastest axis.
  [[nodiscard]] bool allows_group(std::size_t items) const {
    if (!kernel_) return false;
    std::size_t most = 0;
    require(clGetKernelWorkGroupInfo(kernel_.get(), on_->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most,
                                     &most, nullptr));
    return items <= most && range_[0] % items == 0;
  }

  void upload_output() const {
    if (!ends_on_host()) on_->write(output_, result_.get());
  }

  void download_output() const {
    if (!ends_on_host()) on_->read(result_.get(), output_);
  }

  /// A `group` of 0 leaves the choice to the driver.
  void round(std::size_t group) {
    const cl_command_queue queue = on_->queue.get();
    const cl_int zero = 0;
    switch (how_.step) {
      case raw_step::write: return on_->write(std::get<2>(how_.arguments[0]), result_.get());
      case raw_step::read: return on_->read(inputs_[0].get(), output_);
      case raw_step::copy:
        require(clEnqueueCopyBuffer(queue, inputs_[0].get(), result_.get(), 0, 0, output_.size(), 0,
                                    nullptr, nullptr));
        break;
      case raw_step::clear_and_launch:
        require(clEnqueueFillBuffer(queue, result_.get(), &zero, sizeof zero, 0, output_.size(), 0,
                                    nullptr, nullptr));
        launch(group);
        break;
      case raw_step::launch: launch(group); break;
      case raw_step::launch_and_sum: launch(group); return sum_parts();
    }
    require(clFinish(queue));
  }

private:
  [[nodiscard]] bool ends_on_host() const {
    return how_.step == raw_step::read || how_.step == raw_step::launch_and_sum;
  }

  template <class Plain>
  void pass(Plain value) {
    if (kernel_) require(clSetKernelArg(kernel_.get(), passed_++, sizeof value, &value));
  }

  void pass(std::span<const std::byte> elements) {
    inputs_.push_back(on_->allocate(elements.size()));
    on_->write(elements, inputs_.back().get());
    pass(inputs_.back().get());
  }

  void launch(std::size_t group) const {
    std::size_t shape[] = {group, 1, 1};
    std::copy(how_.group.begin(), how_.group.end(), shape);
    const auto rank = static_cast<cl_uint>(range_.size());
    for (std::int64_t count = 0; count < how_.launches; ++count) {
      require(clEnqueueNDRangeKernel(on_->queue.get(), kernel_.get(), rank, nullptr, range_.data(),
                                     group == 0 ? nullptr : shape, 0, nullptr, nullptr));
    }
  }

  void sum_parts() {
    on_->read(result_.get(), std::as_writable_bytes(std::span{parts_}));
    const float total = std::reduce(parts_.begin(), parts_.end());
    std::memcpy(output_.data(), &total, sizeof total);
  }

  std::shared_ptr<raw_opencl::device> on_;
  raw_work how_;
  std::vector<std::size_t> range_;
  std::span<std::byte> output_;
  std::vector<float> parts_;
  std::vector<owned<cl_mem>> inputs_;
  owned<cl_mem> result_;
  owned<cl_kernel> kernel_;
  cl_uint passed_ = 0;
};

}  // namespace

raw_opencl::raw_opencl(std::int64_t number, bool tunes)
    : device_(std::make_shared<device>(number)), tunes_(tunes) {}

void raw_opencl::add(berth::testing::trial& work, const raw_work& how, std::span<std::byte> output,
                     const berth::testing::contender& host) const {
  const auto job = std::make_shared<raw_job>(device_, how, output);
  const auto reset = [job, reset_host = host.reset] {
    reset_host();
    job->upload_output();
  };
  const auto is_right = [job, is_host_right = host.is_right] {
    job->download_output();
    return is_host_right();
  };
  const std::vector<std::size_t> groups = how.group.empty()
                                              ? std::vector<std::size_t>{0, 64, 256}
                                              : std::vector{static_cast<std::size_t>(how.group[0])};
  for (const std::size_t group : groups) {
    if (group != groups[0] && !(tunes_ && job->allows_group(group))) continue;
    const std::string variant = how.kernel + (group == 0 ? "" : " by " + std::to_string(group));
    const auto run = berth::testing::repeat([job, group] { job->round(group); });
    work.contenders.push_back({host.name, variant, reset, run, is_right});
  }
}

}  // namespace bench

#else

bench::raw_opencl::raw_opencl(std::int64_t, bool tunes) : tunes_(tunes) {}

void bench::raw_opencl::add(berth::testing::trial&, const raw_work&, std::span<std::byte>,
                            const berth::testing::contender&) const {}

#endif
