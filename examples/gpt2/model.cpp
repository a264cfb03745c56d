// Captures the network, compiles it for the chosen devices, and loads it with its weights.
#include "model.hpp"

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/io.hpp>
#include <berth/program.hpp>
#include <berth/program/partition.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "network.hpp"
#include "weights.hpp"

namespace gpt2 {
namespace {

using backend =
    berth::any_of<berth::cpu, berth::cuda, berth::opencl, berth::reference, berth::plugin>;
using device = berth::affinity<berth::dynamic, backend>;
using executor = berth::executor<device>;

using token_view = berth::view<const token, device>;
using logits_buffer = berth::buffer<float, device, 2>;
using forward = logits_buffer(token_view tokens, token_view positions);

/// A wrong file is refused before any time goes into compiling.
void check_weights(const weights_file& file, const berth::graph::module& graph, int layers) {
  file.require_no_more_layers(layers);
  for (const berth::graph::global& global : graph.globals) {
    if (global.is_state) continue;
    std::vector<std::int64_t> shape;
    for (const berth::dimension& size : global.type.shape) {
      shape.push_back(size.most());
    }
    file.require(global.name, shape);
  }
}

std::string describe(const executor& ex, const berth::graph::module& graph) {
  std::string lines;
  for (const berth::queue<device>& queue : ex.queues(device{})) {
    std::int64_t floats = 0;
    int layers = 0;
    for (const berth::graph::global& global : graph.globals) {
      if (global.ordinal != queue.ordinal()) continue;
      floats += global.type.size().most();
      if (global.name.ends_with(".keys")) ++layers;
    }
    lines += "device " + std::to_string(queue.ordinal()) + ": " + queue.uri().to_string() + " (" +
             queue.info().name + "), layers: " + std::to_string(layers) +
             ", weights and cache: " + std::to_string(floats * 4 / 1'000'000) + " MB\n";
  }
  return lines;
}

berth::graph::module planned(const berth::graph::module& graph, const executor& ex,
                             const planning& wanted) {
  const int parts = (wanted.prompt_tokens + longest_part - 1) / longest_part;
  berth::partition_plan plan =
      berth::partition(graph, ex,
                       {.sizes = {{"n", wanted.prompt_tokens / parts}},
                        .calls = {{"prompt", parts}, {"step", wanted.steps}},
                        .cost_file = wanted.cost_file});
  if (!wanted.explanation_file.empty()) {
    const bool is_graph = wanted.explanation_file.ends_with(".dot");
    berth::io::write_text(wanted.explanation_file, is_graph ? plan.graphviz() : plan.table());
  }
  return std::move(plan.graph);
}

struct prepared {
  berth::loaded_module program;
  std::string description;
};

prepared prepare(const std::string& folder, const config& sizes, const executor& ex,
                 const std::optional<planning>& plan) {
  const weights_file file{folder};
  const auto devices = static_cast<int>(ex.queues(device{}).size());
  const network captured{sizes, plan ? std::nullopt : std::optional{devices}};
  berth::graph::module graph = captured.module().graph();
  check_weights(file, graph, sizes.layers);
  if (plan) graph = planned(graph, ex, *plan);

  const berth::compiled_module code = berth::compile(graph, ex);
  const berth::weights values{[&](const std::string& name) { return file.read(name); }};
  return {berth::load(code, ex, values, {.reserve_memory = true}), describe(ex, graph)};
}

std::vector<token> counting_up(int count) {
  std::vector<token> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

struct model::loaded {
  executor devices;
  std::string description;
  berth::loaded_function<forward> prompt;
  berth::loaded_function<forward> step;
  berth::buffer<token, device> tokens;
  berth::buffer<token, device> positions;
  logits_buffer logits;
  std::vector<float> logits_here;
};

model::model(const std::string& folder, const config& sizes, const placement& where) {
  const executor ex{where.devices};
  const auto [program, description] = prepare(folder, sizes, ex, where.plan);
  const berth::queue<device> home = ex.queues(device{}).front();
  loaded_.reset(new loaded{ex,
                           description,
                           program.function<forward>("prompt"),
                           program.function<forward>("step"),
                           {home, berth::extent{longest_part}},
                           {home, counting_up(sizes.context)},
                           {home, berth::extent{1, sizes.vocabulary}},
                           std::vector<float>(static_cast<std::size_t>(sizes.vocabulary))});
  ex.wait();
}

model::~model() = default;

const std::string& model::description() const {
  return loaded_->description;
}

std::span<const float> model::feed(std::span<const token> tokens, int position) {
  loaded& own = *loaded_;
  while (!tokens.empty()) {
    const auto part = tokens.first(std::min<std::size_t>(tokens.size(), longest_part));
    const auto count = static_cast<int>(part.size());
    const berth::view<token, device> staged = own.tokens.slice(0, count);
    own.devices.write(part, staged);
    const berth::loaded_function<forward>& function = count == 1 ? own.step : own.prompt;
    function.into(own.logits, staged, own.positions.slice(position, position + count));
    tokens = tokens.subspan(part.size());
    position += count;
  }
  own.devices.read(own.logits, own.logits_here);
  // The source of a copy still has a task that waits for its end. Only a queue that has run empty
  // starts again on the room that it has, and so never allocates more.
  own.devices.wait();
  return own.logits_here;
}

}  // namespace gpt2
