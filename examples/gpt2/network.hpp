// GPT-2 as a berth module.
#pragma once

#include <berth/program.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "attention.hpp"
#include "config.hpp"

namespace gpt2 {

/// A longer prompt is fed in parts, which bounds the memory for scores.
inline constexpr int longest_part = 256;

/// Exports two functions from (tokens, their positions) to the logits of the next token: "prompt"
/// takes up to `longest_part` tokens, and "step" takes one. Both add to the layers' caches.
class network {
public:
  /// The layers go to `devices` ordinals in even runs. With none, they are left to the planner.
  network(const config& sizes, std::optional<int> devices)
      : sizes_(sizes),
        home_(devices ? 0 : berth::graph::open),
        words_(table("wte.weight", sizes.vocabulary)),
        places_(table("wpe.weight", sizes.context)),
        head_(sizes.ties_embeddings ? words_ : table("lm_head.weight", sizes.vocabulary)),
        last_norm_(declare_norm("ln_f", home_)) {
    for (int index = 0; index < sizes.layers; ++index) {
      layers_.push_back(declare_layer(index, devices ? index * *devices / sizes.layers : home_));
    }
    export_forward("prompt", berth::dimension{"n", std::min(longest_part, sizes.context)});
    export_forward("step", 1);
  }

  [[nodiscard]] const berth::module& module() const { return module_; }

private:
  template <int Rank>
  using floats = berth::tensor<float, berth::unplaced, Rank>;
  using matrix = floats<2>;
  using indices = berth::tensor<token>;

  struct norm {
    floats<1> scale;
    floats<1> bias;
  };

  struct linear {
    matrix weight;
    floats<1> bias;

    matrix operator()(const matrix& x) const { return berth::ops::matmul(x, weight) + bias; }
  };

  struct layer {
    int ordinal;
    float score_scale;
    norm before_attention;
    linear mix;
    linear after_attention;
    norm before_expansion;
    linear expand;
    linear contract;
    berth::state<float, berth::unplaced, 4> keys;
    berth::state<float, berth::unplaced, 3> values;
  };

  [[nodiscard]] int head_width() const { return sizes_.width / sizes_.heads; }
  [[nodiscard]] int blocks() const { return (sizes_.context + block_size - 1) / block_size; }

  matrix table(const std::string& name, int rows) {
    return module_.weight<float>(name, berth::shape{rows, sizes_.width}, home_);
  }

  norm declare_norm(const std::string& name, int ordinal) {
    return {module_.weight<float>(name + ".weight", berth::shape{sizes_.width}, ordinal),
            module_.weight<float>(name + ".bias", berth::shape{sizes_.width}, ordinal)};
  }

  linear declare_linear(const std::string& name, int inputs, int outputs, int ordinal) {
    return {module_.weight<float>(name + ".weight", berth::shape{inputs, outputs}, ordinal),
            module_.weight<float>(name + ".bias", berth::shape{outputs}, ordinal)};
  }

  layer declare_layer(int index, int ordinal) {
    const std::string name = "h." + std::to_string(index) + ".";
    const int width = sizes_.width;
    const double divisor = (sizes_.scales_by_head ? std::sqrt(head_width()) : 1) *
                           (sizes_.scales_by_layer ? index + 1 : 1);
    const berth::shape keys{sizes_.heads, blocks(), head_width(), block_size};
    const berth::shape values{sizes_.heads, sizes_.context, head_width()};
    return {ordinal,
            static_cast<float>(1 / divisor),
            declare_norm(name + "ln_1", ordinal),
            declare_linear(name + "attn.c_attn", width, 3 * width, ordinal),
            declare_linear(name + "attn.c_proj", width, width, ordinal),
            declare_norm(name + "ln_2", ordinal),
            declare_linear(name + "mlp.c_fc", width, sizes_.inner_width, ordinal),
            declare_linear(name + "mlp.c_proj", sizes_.inner_width, width, ordinal),
            module_.state<float>(name + "keys", keys, ordinal),
            module_.state<float>(name + "values", values, ordinal)};
  }

  void export_forward(const std::string& name, const berth::dimension& count) {
    const auto body = [this](indices tokens, indices positions) {
      return forward(tokens, positions);
    };
    module_.export_function(name, body,
                            {.shapes = {{count}, {count}}, .arg_device = {{0, 0}, {1, 0}}});
  }

  matrix forward(const indices& tokens, const indices& positions) {
    matrix x = berth::ops::gather(words_, tokens) + berth::ops::gather(places_, positions);
    for (layer& each : layers_) {
      x = run_layer(each, moved(x, each.ordinal), moved(positions, each.ordinal));
    }
    x = normalized(moved(x, home_), last_norm_);
    return berth::copy(berth::ops::matmul(x, head_, {.transpose_right = true}), 0);
  }

  matrix run_layer(layer& own, matrix x, indices positions) {
    matrix mixed = own.mix(normalized(x, own.before_attention));
    floats<4> keys = own.keys.read();
    floats<3> values = own.values.read();
    const berth::shape range{x.extent(0), sizes_.heads, head_width()};
    berth::launch(remember, range, mixed, positions, keys, values);
    own.keys.update(keys);
    own.values.update(values);

    // From here on, only the last token bears on the logits.
    if (&own == &layers_.back() && x.extent(0) != 1) {
      x = last_row(x);
      mixed = last_row(mixed);
      positions = last_row(positions);
    }
    const float scale = own.score_scale;
    x = x + own.after_attention(x.extent(0) == 1
                                    ? attend<1>(scale, mixed, positions, keys, values)
                                    : attend<4>(scale, mixed, positions, keys, values));
    return x + own.contract(activated(own.expand(normalized(x, own.before_expansion))));
  }

  template <int Rows>
  matrix attend(float scale, const matrix& mixed, const indices& positions, const floats<4>& keys,
                const floats<3>& values) {
    constexpr auto rows = berth::constant<Rows>;
    const berth::dimension count = mixed.extent(0);
    const berth::shape lanes{sizes_.heads, count, block_size};
    floats<3> scores =
        module_.uninitialized<float>(berth::shape{sizes_.heads, count, blocks() * block_size});
    floats<3> peaks = module_.uninitialized<float>(lanes);
    floats<3> totals = module_.uninitialized<float>(lanes);
    matrix out = module_.uninitialized<float>(berth::shape{count, sizes_.width});

    berth::launch(score, lanes, rows, scale, mixed, positions, keys, scores, peaks);
    berth::launch(weigh, lanes, Rows, positions, peaks, scores, totals);
    const berth::shape channels{sizes_.heads, count, head_width()};
    berth::launch(blend, channels, rows, positions, scores, totals, values, out);
    return out;
  }

  [[nodiscard]] matrix normalized(const matrix& x, const norm& by) const {
    return berth::ops::layer_norm(x, by.scale, by.bias, sizes_.epsilon);
  }

  [[nodiscard]] matrix activated(const matrix& x) const {
    if (sizes_.activation == activation::relu) return berth::ops::relu(x);
    return sizes_.activation == activation::gelu ? berth::ops::gelu(x) : berth::ops::gelu_tanh(x);
  }

  template <class Tensor>
  static Tensor moved(const Tensor& x, int ordinal) {
    return ordinal == berth::graph::open ? x : berth::copy(x, ordinal);
  }

  template <class Tensor>
  static Tensor last_row(const Tensor& x) {
    return berth::ops::slice(x, berth::axis<0>, x.extent(0) - 1, x.extent(0));
  }

  config sizes_;
  int home_;  ///< The ordinal of all that is not a layer.
  berth::module module_;
  matrix words_;
  matrix places_;
  matrix head_;
  norm last_norm_;
  std::vector<layer> layers_;
};

}  // namespace gpt2
