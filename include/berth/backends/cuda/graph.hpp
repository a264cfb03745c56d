// A recording's commands as a CUDA graph, whose scalars change in place.
#pragma once

#include <berth/backends/cuda/operations.hpp>
#include <berth/core/list.hpp>

#include <span>

namespace berth::detail::cu {

/// The nodes are added one by one, in a chain. Capturing the stream would disturb other threads.
class prepared_graph {
public:
  /// The commands are launches, fills and copies.
  template <class Backend>
  BERTH_DETAIL_COLD prepared_graph(const opened_device& on,
                                   std::span<const command<Backend>> commands)
      : where_(on.where) {
    const current entered{where_};
    graph_ = {where_, "cuGraphCreate", where_.api().create_graph, 0U};
    builder sink{*this};
    for_each_command(commands, [&](const command<Backend>& order) {
      if (order.type == command_type::upload || order.type == command_type::download) {
        fail(errc::unsupported, {"a CUDA graph cannot hold on to the application's memory"});
      }
      first_nodes_.push_back(nodes_.size());
      may_be_long_ |= may_be_long(order);
      add_command(sink, order, true);
    });
    executable_ = {where_, "cuGraphInstantiateWithFlags", where_.api().instantiate, graph_.get(),
                   0ULL};
  }

  /// `order` differs from the command at `index` only in its scalars. Replays that are already in
  /// the stream keep theirs.
  template <class Backend>
  void update(size index, const command<Backend>& order) {
    const current entered{where_};
    updater sink{*this, first_nodes_[index]};
    add_command(sink, order, true);
  }

  position replay(ordered_stream& line) const {
    const current entered{where_};
    if (may_be_long_) line.mark();
    where_.check("cuGraphLaunch", where_.api().launch_graph(executable_.get(), line.get()));
    return line.drained_on_failure([&] { return line.advance(); });
  }

private:
  struct builder {
    void launch(const kernel_call& call) const {
      add("cuGraphAddKernelNode", owner.where_.api().add_kernel_node, &call);
    }

    void set(const memory_set& row) const {
      add("cuGraphAddMemsetNode", owner.where_.api().add_set_node, &row, owner.where_.primary);
    }

    void copy(address destination, address source, size bytes) const {
      // One row needs no pitch, and the driver refuses one of 2 GiB or more.
      const auto end = [](address memory) {
        return memory_copy::end{{}, memory_type_device, nullptr, memory, nullptr, nullptr, 0, 0};
      };
      const memory_copy row{end(source), end(destination), bytes, 1, 1};
      add("cuGraphAddMemcpyNode", owner.where_.api().add_copy_node, &row, owner.where_.primary);
    }

    template <class Function, class... Arguments>
    void add(const char* call, Function* make, Arguments... rest) const {
      list<node>& nodes = owner.nodes_;
      const node* const before = nodes.empty() ? nullptr : &nodes.back();
      node made = nullptr;
      owner.where_.check(call, make(&made, owner.graph_.get(), before, before ? 1 : 0, rest...));
      nodes.push_back(made);
    }

    prepared_graph& owner;
  };

  struct updater {
    void launch(const kernel_call& call) {
      owner.where_.check("cuGraphExecKernelNodeSetParams",
                         owner.where_.api().update_kernel_node(owner.executable_.get(),
                                                               owner.nodes_[next++], &call));
    }

    void set(const memory_set& row) {
      owner.where_.check(
          "cuGraphExecMemsetNodeSetParams",
          owner.where_.api().update_set_node(owner.executable_.get(), owner.nodes_[next++], &row,
                                             owner.where_.primary));
    }

    void copy(address, address, size) { ++next; }

    prepared_graph& owner;
    size next;
  };

  place where_;
  owned_graph graph_;  ///< Its nodes name what to update, so it outlives the executable one.
  owned_executable_graph executable_;
  list<node> nodes_;
  list<size> first_nodes_;  ///< For each command.
  bool may_be_long_ = false;
};

}  // namespace berth::detail::cu
