// Fills, writes and copies between any two backends, held against plain vectors.
#include <array>
#include <random>

#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::axis;
using berth::extent;
using test::word;
using test::words;

using backends =
    berth::any_of<berth::reference, berth::cpu, berth::opencl, test::mock, test::queued_mock>;
using anywhere = berth::affinity<berth::dynamic, backends>;
using executor = berth::executor<anywhere>;
using line = berth::buffer<word, anywhere>;
using queue = berth::queue<anywhere>;

/// No fill command has a pattern of this size.
struct pixel {
  std::uint8_t channels[3];

  friend bool operator==(const pixel&, const pixel&) = default;
};

/// Calls `body` for each ordered pair of devices, which between them take every path of a copy.
void on_each_route(const std::function<void(const executor&, queue, queue)>& body) {
  test::machine machine{2};
  machine[1].info.copy_alignment = 16;
  std::vector<std::string> uris = test::device_uris();
  uris.insert(uris.end(), {"cpu://?inline=false", "mock://0", "mock://1", "queued://1"});
  if (test::has_opencl(2)) uris.emplace_back("opencl://1");
  for (const std::string& first : uris) {
    for (const std::string& second : uris) {
      CAPTURE(first, second);
      const executor ex{first, second};
      body(ex, ex.queues(anywhere{})[0], ex.queues(anywhere{})[1]);
      CHECK(machine.breaches() == "");
    }
  }
}

/// Does the same random transfers on two cubes and on two vectors.
template <class T>
class model_check {
public:
  model_check(const executor& ex, queue first, queue second, unsigned seed)
      : ex_(ex), random_(seed), models_{some(side * side * side), some(side * side * side)} {
    cubes_[0] = {first, extent{side, side, side}, models_[0]};
    cubes_[1] = {second, extent{side, side, side}, models_[1]};
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      transfer();
    }
    REQUIRE((ex_.read(cubes_[0]) == models_[0]));
    REQUIRE((ex_.read(cubes_[1]) == models_[1]));
  }

private:
  static constexpr std::size_t side = 6;
  using triple = std::array<std::size_t, 3>;

  /// A view, and its elements in the model.
  struct part {
    berth::strided_view<T, anywhere, 3> view;
    std::vector<T*> places;

    [[nodiscard]] std::vector<T> get() const {
      std::vector<T> elements;
      for (const T* place : places) {
        elements.push_back(*place);
      }
      return elements;
    }

    void set(const std::vector<T>& elements) const {
      for (std::size_t i = 0; i < places.size(); ++i) {
        *places[i] = elements[i];
      }
    }
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<T> some(std::size_t count) {
    std::vector<T> elements(count);
    for (std::byte& byte : std::as_writable_bytes(std::span{elements})) {
      byte = static_cast<std::byte>(below(256));
    }
    return elements;
  }

  /// Whole axes are common, so that many parts are contiguous.
  std::size_t some_size() { return below(2) == 0 ? side : 1 + below(side); }

  part some_part(const triple& sizes) {
    const std::size_t cube = below(2);
    berth::strided_view<T, anywhere, 3> view = cubes_[cube];
    triple strides{side * side, side, 1};
    if (below(4) == 0) {
      view = view.transpose();
      std::swap(strides[1], strides[2]);
    }
    if (below(6) == 0) {
      view = view.transpose(axis<0>, axis<2>);
      std::swap(strides[0], strides[2]);
    }
    triple begin{};
    for (std::size_t a = 0; a < 3; ++a) {
      begin[a] = below(side - sizes[a] + 1);
    }
    part made{view.slice(axis<0>, begin[0], begin[0] + sizes[0])
                  .slice(axis<1>, begin[1], begin[1] + sizes[1])
                  .slice(axis<2>, begin[2], begin[2] + sizes[2]),
              {}};
    for (std::size_t i = begin[0]; i < begin[0] + sizes[0]; ++i) {
      for (std::size_t j = begin[1]; j < begin[1] + sizes[1]; ++j) {
        for (std::size_t k = begin[2]; k < begin[2] + sizes[2]; ++k) {
          made.places.push_back(&models_[cube][i * strides[0] + j * strides[1] + k * strides[2]]);
        }
      }
    }
    return made;
  }

  void transfer() {
    const triple sizes{1 + below(3), some_size(), some_size()};
    const part from = some_part(sizes);
    const part to = some_part(sizes);
    std::vector<T> elements = from.get();
    switch (below(8)) {
      case 0: REQUIRE((ex_.read(from.view) == elements)); return;
      case 1:
        elements = some(elements.size());
        ex_.write(elements, to.view);
        break;
      case 2:
        elements.assign(elements.size(), some(1)[0]);
        ex_.fill(to.view, elements[0]);
        break;
      case 3: ex_.begin_copy(from.view, to.view).end(); break;
      default: ex_.copy(from.view, to.view);
    }
    to.set(elements);
  }

  const executor& ex_;
  std::mt19937 random_;
  std::vector<T> models_[2];
  berth::buffer<T, anywhere, 3> cubes_[2];
};

}  // namespace

TEMPLATE_TEST_CASE("random strided and overlapping transfers do as the model does", "[copy]",
                   std::uint64_t, pixel) {
  unsigned seed = 0;
  on_each_route([&](const executor& ex, queue first, queue second) {
    CAPTURE(++seed);
    model_check<TestType>{ex, first, second, seed}.run(80);
  });
}

TEST_CASE("large transfers keep every element", "[copy]") {
  // Past the sizes at which work leaves the caller's thread, and is split among several.
  constexpr std::size_t rows = 24;
  constexpr std::size_t cols = 6001;
  const words start = test::counting(rows * cols);
  words model = start;
  std::copy(start.begin(), start.end() - 3, model.begin() + 3);
  for (std::size_t row = 0; row < rows; ++row) {
    std::copy_n(&start[row * cols], 5000, &model[row * cols + 1001]);
  }
  words filled(start.size(), 0x01020304);
  filled.front() = 0;

  test::on_each_pair([&](auto& ex) {
    berth::buffer<word, test::device> x{ex, start};
    berth::buffer<word, test::other_device> y{ex, x};
    ex.copy(y.slice(0, y.size() - 3), y.slice(3, y.size()));
    ex.copy(x.reshape(extent{rows, cols}).slice(axis<1>, 0, 5000),
            y.reshape(extent{rows, cols}).slice(axis<1>, 1001, cols));
    ex.fill(x.slice(1, x.size()), 0x01020304);
    CHECK((ex.read(y) == model));
    CHECK((ex.read(x) == filled));
  });
}

TEST_CASE("a copy follows earlier work on both queues, and later work follows it", "[copy]") {
  on_each_route([](const executor& ex, queue first, queue second) {
    line x{first, extent{3000}};
    line y{second, extent{3000}};
    test::append_digit(x, 1);
    test::append_digit(y, 9);
    ex.copy(x, y);
    test::append_digit(x, 2);
    test::append_digit(y, 3);
    CHECK((ex.read(y) == words(3000, 13)));
    CHECK((ex.read(x) == words(3000, 12)));
  });
}

TEST_CASE("a split copy takes its source at the begin and writes at the end", "[copy]") {
  on_each_route([](const executor& ex, queue first, queue second) {
    line edge{first, words{1, 2}};
    line halo{second, words{7, 8}};
    line interior{second, words{5}};

    berth::pending_copy travelling = ex.begin_copy(edge, halo);
    ex.launch(test::step, interior.extent(), 1u, interior);
    ex.fill(edge, 0);
    CHECK(ex.read(halo) == words{7, 8});
    travelling.end();
    CHECK(ex.read(halo) == words{1, 2});
  });
}

TEST_CASE("a split copy ends once, and may be given up", "[copy]") {
  const executor ex{"cpu", "reference"};
  line x{ex.queues(anywhere{})[0], words{1}};
  line y{ex.queues(anywhere{})[1], words{2}};
  static_cast<void>(ex.begin_copy(x, y));
  CHECK(ex.read(y) == words{2});

  berth::pending_copy begun = ex.begin_copy(x, y);
  x = {};
  berth::pending_copy moved = std::move(begun);
  moved.end();
  CHECK(ex.read(y) == words{1});
  for (berth::pending_copy* spent : {&begun, &moved}) {  // NOLINT(bugprone-use-after-move)
    test::check_error(berth::errc::invalid_argument, {"ended already"}, [&] { spent->end(); });
  }
}
