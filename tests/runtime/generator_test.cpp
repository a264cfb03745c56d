// A code generator from outside, serving several devices of one executor.
#include <berth/berth.hpp>
#include <berth/ir/interpret.hpp>

#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

namespace ir = berth::ir;
using numbers = std::vector<std::int32_t>;

/// It compiles `x + y` as `x - y - bias`.
struct biased {
  static constexpr std::string_view name = "biased";
  static constexpr std::string_view device_type = "cpu";
  static constexpr berth::attribute attributes[] = {{"bias", berth::attribute_type::number, "0"}};
  static inline std::vector<std::string> compiled_for;
};

struct dsp {};
using device = berth::affinity<berth::dynamic, berth::any_of<dsp, berth::cpu>>;

inline constexpr berth::kernel add{"add", [](auto k, auto x, auto y) {
                                     auto i = k.index();
                                     x[i] = x[i] + y[i];
                                   }};

/// The kernel's last two instructions are its sum and its store.
ir::function with_bias(ir::function kernel, std::int32_t bias) {
  ir::instruction store = kernel.body.back();
  kernel.body.pop_back();
  kernel.body.back().code = ir::opcode::subtract;
  const auto difference = static_cast<ir::value_id>(kernel.body.size() - 1);
  const auto bits = static_cast<std::uint32_t>(bias);
  kernel.body.push_back({ir::opcode::constant, store.type, 0, 0, -1, bits});
  kernel.body.push_back(
      {ir::opcode::subtract, store.type, 0, 2, -1, 0, {difference, difference + 1}});
  store.operand[1] = difference + 2;
  kernel.body.push_back(store);
  return kernel;
}

numbers add_on(const berth::queue<device>& queue) {
  berth::buffer<std::int32_t, device> x{queue, numbers{100, 200}};
  const berth::buffer<std::int32_t, device> y{queue, numbers{1, 2}};
  queue.launch(add, x.extent(), x, y);
  return queue.read(x);
}

}  // namespace

template <>
struct berth::kind_traits<biased> {
  static artifact compile(const ir::module&, const target&) {
    biased::compiled_for.push_back(target::current().to_string());
    artifact made;
    made.binary = std::to_string(target::current().number("bias"));
    return made;
  }
};

template <>
struct berth::backend_traits<dsp> : test::mock_traits<dsp> {
  static constexpr std::string_view name = "dsp";
  using kind = biased;
  using executable = ir::function;

  static executable load(device& opened, const artifact& code) {
    ++opened.on.loads;
    return with_bias(code.kernel, std::stoi(code.binary));
  }

  static void dispatch(device&, std::span<const command<dsp>> commands) {
    for (const command<dsp>& next : commands) {
      if (next.type != command_type::launch) {
        detail::move_bytes(next, 0, next.bytes);
        continue;
      }
      std::vector<host_argument> arguments;
      for (const argument<dsp>& given : next.arguments) {
        arguments.push_back(given.with(given.memory->data()));
      }
      ir::interpret(*next.executable, next.range, arguments);
    }
  }
};

TEST_CASE("an attribute reaches the result, from the URI, the device or the kind", "[generator]") {
  test::machine machine{2};
  machine[1].info.target = berth::target::of<biased>().set("bias", "7").set("device_type", "dsp");
  biased::compiled_for.clear();
  const berth::target::scope unrelated{berth::target::of<biased>().set("bias", "1000")};
  const berth::executor<device> ex{"dsp://0", "dsp://1", "dsp://1?bias=42", "cpu"};
  const auto queues = ex.queues(device{});
  CHECK(add_on(queues[0]) == numbers{99, 198});
  CHECK(add_on(queues[1]) == numbers{92, 191});
  CHECK(add_on(queues[2]) == numbers{57, 156});
  CHECK(add_on(queues[3]) == numbers{101, 202});
  CHECK(queues[0].info().target.device_type() == "cpu");
  CHECK(biased::compiled_for == std::vector<std::string>{"biased",
                                                         "biased -bias=7 -device_type=dsp",
                                                         "biased -bias=42 -device_type=dsp"});
}

TEST_CASE("code is generated once for each target, and loaded for each queue", "[generator]") {
  test::machine machine{2};
  biased::compiled_for.clear();
  const berth::executor<device> ex{"dsp://0", "dsp://0", "dsp://1"};
  for (const berth::queue<device>& queue : ex.queues(device{})) {
    CHECK(add_on(queue) == numbers{99, 198});
  }
  CHECK(biased::compiled_for.size() == 1);
  CHECK(machine[0].loads == 2);
  CHECK(machine[1].loads == 1);
}

TEST_CASE("a URI's attributes are checked when the device is opened", "[generator]") {
  const test::machine machine;
  test::check_error(berth::errc::invalid_argument, {"dsp://0?bias=12abc", "whole number"},
                    [] { berth::executor<device>{"dsp?bias=12abc"}; });
  test::check_error(berth::errc::invalid_argument, {"no option 'bais'", "inline, bias"},
                    [] { berth::executor<device>{"dsp?bais=1"}; });
  CHECK(machine.boards[0].open_queues == 0);
}
