// The stand-in driver's modules, launches and graphs.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "state.hpp"
#include "threads.hpp"

using namespace stand_in;

struct CUmod_st : object {
  void* library = nullptr;
};

struct CUfunc_st {
  CUmodule module;
  const entry* kernel;
  // The driver takes the kernel's own shared arrays off 48 KiB, and they may fill that.
  int most_shared_bytes = 0;
};

struct CUgraphNode_st {
  CUgraph graph;
  std::size_t index;
  std::vector<CUgraphNode> dependencies;
  CUgraphNodeType type;
  operation work;
  CUDA_MEMSET_NODE_PARAMS row;
};

struct CUgraph_st : object {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : object {
  CUgraph source = nullptr;
  std::vector<operation> work;
  std::vector<std::size_t> order;
};

namespace {

// The stand-in cannot see a kernel's shared arrays, and takes each to have this many bytes.
constexpr int own_shared_bytes = 16;

int number_at(std::string_view digits, int base) {
  int number = 0;
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number, base).ptr != end)
    throw refusal{CUDA_ERROR_INVALID_IMAGE};
  return number;
}

/// A cubin runs within its major architecture, and PTX on all that is newer.
std::string object_in(std::string_view image) {
  if (!image.starts_with(image_signature) || !image.ends_with('.'))
    throw refusal{CUDA_ERROR_INVALID_IMAGE};
  image.remove_prefix(sizeof image_signature - 1);
  const std::size_t digits = image.find('_') + 1;
  const std::size_t space = image.find(' ');
  const int wanted = number_at(image.substr(digits, space - digits), 10);
  const int actual = state().control.now.capabilities[current()->device];
  if (wanted > actual || (image.starts_with("sm_") && wanted / 10 != actual / 10)) {
    throw refusal{CUDA_ERROR_NO_BINARY_FOR_GPU};
  }
  std::string object;
  for (std::size_t at = space + 1; at + 1 < image.size(); at += 2) {
    object += static_cast<char>(number_at(image.substr(at, 2), 16));
  }
  return object;
}

/// The loader tells libraries apart by their paths, so none is used twice.
void* load_object(const std::string& object) {
  const char* const root = std::getenv("TMPDIR");
  std::string path = std::string{root != nullptr ? root : "/tmp"} + "/berth-stand-in-" +
                     std::to_string(state().objects.size()) + "-XXXXXX";
  const int file = ::mkstemp(path.data());
  const bool is_written = ::write(file, object.data(), object.size()) == std::ssize(object);
  ::close(file);
  void* const library = is_written ? ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  ::unlink(path.c_str());
  if (library == nullptr) throw refusal{CUDA_ERROR_INVALID_IMAGE};
  return library;
}

int most_threads_of(CUfunction function) {
  own(function->module);
  return std::min(function->kernel->most_threads, state().control.now.max_function_threads);
}

void check_limits(const CUDA_KERNEL_NODE_PARAMS& call) {
  const auto is_within = [](unsigned size, int most) {
    return size >= 1 && size <= static_cast<unsigned>(most);
  };
  require(is_within(call.gridDimX, state().control.now.max_grid_x) &&
              is_within(call.gridDimY, 65535) && is_within(call.gridDimZ, 65535),
          CUDA_ERROR_INVALID_VALUE, "the grid is empty or too large");
  require(
      is_within(call.blockDimX, 1024) && is_within(call.blockDimY, 1024) &&
          is_within(call.blockDimZ, 64) &&
          is_within(call.blockDimX * call.blockDimY * call.blockDimZ, most_threads_of(call.func)),
      CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
  require(call.sharedMemBytes <= static_cast<unsigned>(call.func->most_shared_bytes),
          CUDA_ERROR_INVALID_VALUE, "the launch asks for too much shared memory");
  require(call.extra == nullptr, CUDA_ERROR_INVALID_VALUE, "the stand-in takes no extra");
}

CUgraphNode add_node(CUgraph graph, const CUgraphNode* dependencies, std::size_t count,
                     CUgraphNodeType type, operation work) {
  std::deque<CUgraphNode_st>& nodes = own(graph).nodes;
  for (std::size_t at = 0; at < count; ++at) {
    require(dependencies[at]->graph == graph, CUDA_ERROR_INVALID_VALUE,
            "a dependency is of another graph");
  }
  nodes.push_back(
      {graph, nodes.size(), {dependencies, dependencies + count}, type, std::move(work), {}});
  return &nodes.back();
}

void schedule(const CUgraphNode_st& node, std::vector<bool>& is_placed,
              std::vector<std::size_t>& order) {
  if (is_placed[node.index]) return;
  is_placed[node.index] = true;
  for (const CUgraphNode earlier : node.dependencies) {
    schedule(*earlier, is_placed, order);
  }
  order.push_back(node.index);
}

operation& work_of(CUgraphExec executable, CUgraphNode node, CUgraphNodeType type) {
  require(node->graph == own(executable).source && node->graph->is_live, CUDA_ERROR_INVALID_VALUE,
          "the node is not in the graph that was instantiated, or that graph is destroyed");
  require(node->type == type && node->index < executable->work.size(), CUDA_ERROR_INVALID_VALUE,
          "the node is of another type, or was added later");
  return executable->work[node->index];
}

}  // namespace

operation stand_in::launching(const CUDA_KERNEL_NODE_PARAMS& call) {
  require(call.func != nullptr, CUDA_ERROR_INVALID_HANDLE, "the function is null");
  check_limits(call);
  const entry& kernel = *call.func->kernel;
  std::vector<std::string> values;
  std::size_t bytes = 0;
  for (unsigned at = 0; at < kernel.argument_count; ++at) {
    values.emplace_back(static_cast<const char*>(call.kernelParams[at]), kernel.argument_sizes[at]);
    bytes += kernel.argument_sizes[at];
  }
  require(bytes <= 4096, CUDA_ERROR_INVALID_VALUE, "the arguments take more than 4 KiB");
  return [call, values]() mutable {
    const CUmod_st& module = *call.func->module;
    require(module.is_live, CUDA_ERROR_ILLEGAL_ADDRESS,
            "a module was unloaded before its kernel ran");
    std::vector<void*> pointers;
    for (std::string& value : values) {
      pointers.push_back(value.data());
    }
    const CUresult fault =
        run_grid(*call.func->kernel, module.context, {call.gridDimX, call.gridDimY, call.gridDimZ},
                 {call.blockDimX, call.blockDimY, call.blockDimZ}, pointers.data());
    require(fault != CUDA_ERROR_MISALIGNED_ADDRESS, fault, "a kernel made a misaligned access");
    require(fault == CUDA_SUCCESS, fault, "a kernel touched memory that is not allocated");
  };
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return call("cuModuleLoadDataEx", [&] {
    void* const library = load_object(object_in(static_cast<const char*>(image)));
    *module = make<CUmod_st>();
    (*module)->library = library;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call("cuModuleUnload", needs::context, [&] {
    release(module);
    ::dlclose(module->library);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call("cuModuleGetFunction", [&] {
    const void* const found =
        ::dlsym(own(module).library, (std::string{"stand_in_entry_"} + name).c_str());
    if (found == nullptr) throw refusal{CUDA_ERROR_NOT_FOUND};
    const auto made =
        std::make_shared<CUfunc_st>(CUfunc_st{module, static_cast<const entry*>(found)});
    state().objects.push_back(made);
    *function = made.get();
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute what, CUfunction function) {
  return call("cuFuncGetAttribute", [&] {
    const bool asks_for_threads = what == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    require(asks_for_threads || what == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
    *value = asks_for_threads ? most_threads_of(function) : own_shared_bytes;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute what, int value) {
  return call("cuFuncSetAttribute", [&] {
    own(function->module);
    require(what == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks this attribute");
    require(value <= (64 << 10) - own_shared_bytes, CUDA_ERROR_INVALID_VALUE,
            "the kernel's own and its dynamic shared memory pass the device's limit");
    function->most_shared_bytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return call("cuLaunchKernel", [&] {
    submit(stream, launching({function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                              shared_bytes, arguments, extra, nullptr, nullptr}));
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return call("cuGraphCreate", [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    *graph = make<CUgraph_st>();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call("cuGraphDestroy", needs::context, [&] { release(graph); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return call("cuGraphAddKernelNode", [&] {
    *node = add_node(graph, dependencies, count, CU_GRAPH_NODE_TYPE_KERNEL, launching(*launch));
  });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* row, CUcontext context) {
  return call("cuGraphAddMemsetNode", [&] {
    require(context == current(), CUDA_ERROR_INVALID_VALUE,
            "the context is not that of the memory");
    *node = add_node(graph, dependencies, count, CU_GRAPH_NODE_TYPE_MEMSET, setting(*row));
    (*node)->row = *row;
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMCPY3D* copy, CUcontext context) {
  return call("cuGraphAddMemcpyNode", [&] {
    require(context == current() && copy->srcMemoryType == CU_MEMORYTYPE_DEVICE &&
                copy->dstMemoryType == CU_MEMORYTYPE_DEVICE && copy->WidthInBytes > 0 &&
                copy->Height == 1 && copy->Depth == 1,
            CUDA_ERROR_INVALID_VALUE, "the stand-in copies one row within a device");
    require(copy->srcLOD == 0 && copy->dstLOD == 0 && !copy->reserved0 && !copy->reserved1,
            CUDA_ERROR_INVALID_VALUE, "a reserved member is not 0");
    for (const std::size_t pitch : {copy->srcPitch, copy->dstPitch}) {
      require(pitch == 0 || (pitch >= copy->WidthInBytes && pitch < (1U << 31)),
              CUDA_ERROR_INVALID_VALUE, "a pitch is less than the width, or too large");
    }
    *node = add_node(graph, dependencies, count, CU_GRAPH_NODE_TYPE_MEMCPY,
                     copying(copy->dstDevice + copy->dstXInBytes,
                             copy->srcDevice + copy->srcXInBytes, copy->WidthInBytes));
  });
}

// Nodes that do not depend on each other run last first, so that a missing edge shows.
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return call("cuGraphInstantiateWithFlags", [&] {
    const std::deque<CUgraphNode_st>& nodes = own(graph).nodes;
    CUgraphExec_st& made = *(*executable = make<CUgraphExec_st>());
    made.source = graph;
    std::vector<bool> is_placed(nodes.size());
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      made.work.push_back(nodes[index].work);
      schedule(nodes[nodes.size() - 1 - index], is_placed, made.order);
    }
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call("cuGraphExecDestroy", needs::context, [&] { release(executable); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return call("cuGraphExecKernelNodeSetParams",
              [&] { work_of(executable, node, CU_GRAPH_NODE_TYPE_KERNEL) = launching(*launch); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* row, CUcontext context) {
  return call("cuGraphExecMemsetNodeSetParams", [&] {
    operation& work = work_of(executable, node, CU_GRAPH_NODE_TYPE_MEMSET);
    require(context == current() && row->width == node->row.width &&
                row->pitch == node->row.pitch && row->elementSize == node->row.elementSize,
            CUDA_ERROR_INVALID_VALUE, "only the value and the address of a fill may change");
    work = setting(*row);
  });
}

// A launch keeps the parameters that the graph has now.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call("cuGraphLaunch", [&] {
    for (const std::size_t index : own(executable).order) {
      submit(stream, executable->work[index]);
    }
  });
}
