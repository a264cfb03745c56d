// Random graphs of views, kernels and state, held against tensors that are copied at every step.
#pragma once

#include <berth/program/file/check.hpp>

#include <random>

#include "program/compile/support.hpp"

namespace compile_test {

/// Builds a function of matrices, and works out its values with plain loops meanwhile.
class random_function {
public:
  using word = std::uint32_t;

  struct matrix {
    value_id id = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::vector<word> cells{};

    [[nodiscard]] word at(std::int64_t row, std::int64_t column) const {
      return cells.data()[row % rows * columns + column % columns];
    }
  };

  /// The argument has `n` rows, which may be an unknown.
  explicit random_function(unsigned seed) : random_(seed) {
    const dimension n = seed % 2 == 0 ? dimension{4} : dimension{"n", 9};
    argument = drawn(b_.parameter({element, {n, 4}}, 0), 4, 4);
    pool_.push_back(argument);
    pool_[0].id = b_.slice(argument.id, 0, 0, 4);
    for (const char* name : {"a", "b"}) {
      matrix held = drawn(0, 4, 4);
      const auto data = std::make_shared<array>(array_of<word>({4, 4}, held.cells));
      graph::add_global(captured, {name, {element, {4, 4}}, below(2), true, data});
      held.id = b_.global(name);
      pool_.push_back(held);
    }
    for (int step = 3 + below(20); step > 0; --step) {
      pool_.push_back(next(any()));
    }
    for (const char* name : {"a", "b"}) {
      state.push_back(any_of_shape(4, 4));
      b_.update(name,
                b_.copy(state.back().id, graph::open, captured.globals[state.size() - 1].ordinal));
    }
    results = {pool_.back(), any()};
    b_.finish({results[0].id, results[1].id});
  }

  graph::module captured;
  matrix argument;
  std::vector<matrix> results;
  std::vector<matrix> state;

private:
  static constexpr berth::scalar_type element = berth::scalar_type::uint32;

  int below(std::int64_t limit) {
    return static_cast<int>(random_() % static_cast<unsigned>(limit));
  }

  template <class Cell>
  static matrix made(value_id id, std::int64_t rows, std::int64_t columns, const Cell& cell) {
    matrix out{id, rows, columns};
    for (std::int64_t at = 0; at < rows * columns; ++at) {
      out.cells.push_back(cell(at / columns, at % columns));
    }
    return out;
  }

  matrix drawn(value_id id, std::int64_t rows, std::int64_t columns) {
    return made(id, rows, columns, [this](auto, auto) { return static_cast<word>(random_()); });
  }

  /// The latest are the likeliest.
  matrix any() { return pool_[pool_.size() - 1 - random_() % (1 + random_() % pool_.size())]; }

  matrix any_of_shape(std::int64_t rows, std::int64_t columns) {
    for (int tries = 0; tries < 8; ++tries) {
      matrix found = any();
      if (found.rows == rows && found.columns == columns) return found;
    }
    return made(b_.fill({element, {rows, columns}}, 3), rows, columns,
                [](auto, auto) { return 3U; });
  }

  /// Planning refuses operands on two devices, unless they are free to be copied.
  value_id freed(const matrix& x) { return b_.on(b_.copy(x.id, graph::open, device_), device_); }

  matrix sliced(const matrix& x, int axis, std::int64_t begin, std::int64_t end) {
    return made(b_.slice(x.id, axis, begin, end), axis == 0 ? end - begin : x.rows,
                axis == 0 ? x.columns : end - begin, [&](auto r, auto c) {
                  return axis == 0 ? x.at(r + begin, c) : x.at(r, c + begin);
                });
  }

  matrix negated(const matrix& x) {
    return made(b_.apply(operation::negate, {x.id}), x.rows, x.columns,
                [&](auto r, auto c) { return 0U - x.at(r, c); });
  }

  matrix next(const matrix& x) {
    if (below(6) == 0) device_ = 1 - device_;
    const int axis = below(2);
    const std::int64_t length = axis == 0 ? x.rows : x.columns;
    switch (below(9)) {
      case 0:
        return made(b_.apply(operation::transpose, {x.id}, {.other_axis = 1}), x.columns, x.rows,
                    [&](auto r, auto c) { return x.at(c, r); });
      case 1: {
        const int begin = below(length);
        return sliced(x, axis, begin, begin + 1 + below(length - begin));
      }
      case 2: {
        const std::int64_t count = x.rows * x.columns;
        std::int64_t rows = 1 + below(count);
        while (count % rows != 0) {
          --rows;
        }
        return {b_.reshape(x.id, {rows, count / rows}), rows, count / rows, x.cells};
      }
      case 3: {
        const matrix line = below(2) == 0 ? sliced(x, axis, 0, 1) : negated(sliced(x, axis, 0, 1));
        return made(b_.broadcast(line.id, {x.rows, x.columns}), x.rows, x.columns,
                    [&](auto r, auto c) { return line.at(r, c); });
      }
      case 4: return joined(x, axis, length);
      case 5: return written(x);
      default: {
        const matrix y =
            below(3) == 0 ? sliced(x, axis, length - 1, length) : any_of_shape(x.rows, x.columns);
        return made(b_.apply(operation::subtract, {freed(x), freed(y)}), x.rows, x.columns,
                    [&](auto r, auto c) { return x.at(r, c) - y.at(r, c); });
      }
    }
  }

  /// The start of `x`, and then the start or the end of another.
  matrix joined(const matrix& x, int axis, std::int64_t length) {
    if (length == 1) return x;
    const std::int64_t cut = 1 + below(length - 1);
    const std::int64_t from = below(2) * cut;
    const matrix y = sliced(any_of_shape(x.rows, x.columns), axis, from, from + length - cut);
    const value_id id = b_.apply(operation::concatenate, {freed(sliced(x, axis, 0, cut)), freed(y)},
                                 {.axis = axis});
    return made(id, x.rows, x.columns, [&](auto r, auto c) {
      if ((axis == 0 ? r : c) < cut) return x.at(r, c);
      return axis == 0 ? y.at(r - cut, c) : y.at(r, c - cut);
    });
  }

  matrix written(matrix x) {
    const matrix from = any();
    const std::int64_t room = x.rows * x.columns;
    const std::int64_t count = 1 + below(std::min(room, from.rows * from.columns));
    const std::int64_t at = below(room - count + 1);
    const value_id id = b_.kernel(put_, {count},
                                  {b_.size(at), b_.reshape(freed(from), {from.rows * from.columns}),
                                   b_.reshape(freed(x), {room})})[2];
    std::copy_n(from.cells.begin(), count, x.cells.begin() + at);
    x.id = b_.reshape(id, {x.rows, x.columns});
    return x;
  }

  std::mt19937 random_;
  graph::builder b_{captured, "f"};
  std::shared_ptr<const berth::ir::function> put_ = put_kernel<word>();
  std::vector<matrix> pool_;
  int device_ = 0;
};

TEST_CASE("views, sharing of memory and updates in place change no value") {
  using word = random_function::word;
  const two_devices ex{"reference", "reference"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    const random_function drawn{seed};
    std::string listing;
    berth::compile_options options = for_target("interpreter");
    options.debug = [&](std::string_view, std::string_view text) { listing = text; };
    const berth::compiled_module code = berth::compile(drawn.captured, options);
    INFO("seed " << seed << "\n" << listing);
    compiled::check(*program_of(code));
    const berth::loaded_module loaded = berth::load(code, ex);
    const std::vector<array> found =
        loaded.function("f").run({array_of<word>({4, 4}, drawn.argument.cells)});
    for (std::size_t at = 0; at < 2; ++at) {
      REQUIRE(values_of<word>(found.at(at)) == drawn.results[at].cells);
      REQUIRE(values_of<word>(loaded.read(at == 0 ? "a" : "b")) == drawn.state[at].cells);
    }
  }
}

}  // namespace compile_test
