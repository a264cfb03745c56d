// URIs, binding, dynamic ordinals, any_of, queues and the concepts.
#include <cstdlib>
#include <optional>

#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::errc;
using test::check_error;
using test::words;

using host = berth::affinity<0, berth::cpu>;
using other_host = berth::affinity<1, berth::cpu>;
using hosts = berth::affinity<berth::dynamic, berth::cpu>;
using card = berth::affinity<7, test::mock>;
using other_card = berth::affinity<3, test::mock>;
using cards = berth::affinity<berth::dynamic, test::mock>;

static_assert(berth::Backend<berth::cpu> && berth::Backend<berth::reference>);
static_assert(berth::Backend<berth::opencl> && berth::Backend<test::any_backend>);
static_assert(berth::Backend<berth::checked<berth::cpu>> && berth::Backend<test::acme>);
static_assert(!berth::Backend<int> && !berth::Backend<host>);
static_assert(berth::Affinity<host> && berth::Affinity<hosts> && !berth::Affinity<berth::cpu>);
static_assert(berth::Executor<berth::executor<host>> && berth::Executor<berth::queue<host>>);
static_assert(!berth::Executor<berth::event> && !berth::Executor<berth::buffer<int, host>>);
static_assert(berth::Device<berth::queue<host>> && !berth::Device<berth::executor<host>>);
static_assert(berth::Buffer<berth::buffer<int, host>> && berth::Buffer<berth::view<int, host>>);
static_assert(berth::Buffer<const berth::strided_view<const int, host, 2>&>);
static_assert(!berth::Buffer<words> && !berth::Buffer<berth::queue<host>>);

/// Sets BERTH_DEVICES for a scope.
class devices_variable {
public:
  explicit devices_variable(const char* value) {
    if (const char* const found = std::getenv(name)) before_ = found;
    ::setenv(name, value, 1);
  }

  ~devices_variable() { before_ ? ::setenv(name, before_->c_str(), 1) : ::unsetenv(name); }

private:
  static constexpr const char* name = "BERTH_DEVICES";
  std::optional<std::string> before_;
};

/// Each queue as "ordinal=uri".
template <class Queues>
std::string bindings(const Queues& queues) {
  std::string all;
  for (const berth::Device auto& each : queues) {
    all += (all.empty() ? "" : " ") + std::to_string(each.ordinal()) + "=" + each.uri().to_string();
  }
  return all;
}

/// Generic code, with no `.template`.
words doubled(const berth::Executor auto& ex, berth::Buffer auto& x) {
  ex.launch(test::add, x.extent(), x, x);
  return ex.read(x);
}

inline constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
                                       auto i = k.index();
                                       y[i] = a * x[i] + y[i];
                                     }};

}  // namespace

TEST_CASE("an application moves data to a second device and computes there", "[placement]") {
  if (!test::has_opencl()) return;
  using gpu = berth::affinity<1, berth::opencl>;

  berth::executor<host, gpu> ex{"cpu://?threads=2", "opencl://0"};
  berth::buffer<float, host> x{ex, std::vector{1.f, 2.f, 3.f}};
  berth::buffer<float, gpu> y{ex, berth::extent{3}};
  berth::buffer<float, gpu> x_there{ex, x};
  ex.launch(saxpy, y.extent(), 2.f, x_there, y);
  ex.copy(y, x);
  std::vector<float> result = ex.read(x);

  CHECK(result == std::vector{2.f, 4.f, 6.f});
}

TEST_CASE("a wrong URI gets an error that lists what exists", "[placement]") {
  const auto refused = [](const char* uri, errc code,
                          std::initializer_list<std::string_view> phrases) {
    CAPTURE(uri);
    check_error(code, phrases, [&] { berth::executor<host>{uri}; });
  };
  refused("", errc::invalid_argument, {"names no backend"});
  refused("cpu://?thread=2", errc::invalid_argument, {"no option 'thread'", "inline, threads"});
  refused("cpu://?threads=0", errc::invalid_argument, {"'threads'", "from 1 to 1024"});
  refused("cpu://?inline=maybe", errc::invalid_argument, {"'inline'", "true or false"});
  refused("cpu://1", errc::no_device, {"'cpu://1'", "Available: cpu://0"});
  refused("cuda://0", errc::no_device, {"'cuda://0'", "backend cpu", "Available: cpu://0"});
}

TEST_CASE("URIs bind in template order, one for each affinity", "[placement]") {
  test::machine machine{2};
  const berth::executor<card, host, other_card> ex{"mock://1", "CPU?threads=2", "mock://0"};
  CHECK(bindings(ex.queues(cards{})) == "7=mock://1 3=mock://0");
  CHECK(ex.queue(host{}).uri().to_string() == "cpu://0?threads=2");
  CHECK(ex.queue(host{}).info().is_host);

  using pair = berth::executor<host, card>;
  CHECK(pair{std::vector<std::string>{"cpu", "mock://1"}}.queue(card{}).info().uri == "mock://1");
  check_error(errc::no_device, {"needs 2 device URIs", "got 1"}, [] { pair{"cpu"}; });
  check_error(errc::no_device, {"got 3"}, [] { pair{"cpu", "mock", "mock"}; });
  check_error(errc::no_device, {"'mock://0'", "backend cpu"}, [] { pair{"mock", "cpu"}; });
}

TEST_CASE("with no URIs, each backend hands out its devices in order", "[placement]") {
  const devices_variable unset{""};
  SECTION("whatever the ordinals are") {
    test::machine machine{3};
    const berth::executor<card, host, other_card> ex;
    CHECK(bindings(ex.queues(cards{})) == "7=mock://0 3=mock://1");
    CHECK(machine[2].open_queues == 0);
  }
  SECTION("too few is an error, and leaves nothing open") {
    test::machine machine{1};
    check_error(errc::no_device, {"ordinal 3", "all are taken", "Available: mock://0, cpu://0"},
                [] { berth::executor<card, host, other_card>{}; });
    CHECK(machine[0].open_queues == 0);
  }
  SECTION("host backends share theirs") {
    const berth::executor<host, other_host> ex;
    CHECK(bindings(ex.queues(hosts{})) == "0=cpu://0 1=cpu://0");
  }
  SECTION("a backend with no devices says why") {
    check_error(errc::no_device, {"it is unplugged", "Available: cpu://0"},
                [] { berth::executor<host, card>{}; });
    CHECK(berth::list_devices<test::mock>().reason == "it is unplugged");
  }
}

TEST_CASE("BERTH_DEVICES binds an executor that is given no URIs", "[placement]") {
  test::machine machine{2};
  using pair = berth::executor<host, card>;
  SECTION("and only such a one") {
    const devices_variable set{" cpu://?threads=2 , mock://1 "};
    CHECK(pair{}.queue(card{}).info().uri == "mock://1");
    CHECK(pair{}.queue(host{}).uri().query() == "threads=2");
    CHECK(pair{std::vector<std::string>{}}.queue(card{}).info().uri == "mock://1");
    CHECK(pair{"cpu", "mock://0"}.queue(card{}).info().uri == "mock://0");
  }
  SECTION("an error in the count names the variable") {
    const devices_variable set{"cpu"};
    check_error(errc::no_device, {"needs 2", "got 1 in BERTH_DEVICES"}, [] { pair{}; });
  }
  SECTION("an error in a device names the variable") {
    const devices_variable set{"cpu,mock://5"};
    check_error(errc::no_device, {"'mock://5' in BERTH_DEVICES", "mock://1"}, [] { pair{}; });
  }
}

TEST_CASE("naming a device twice gives two queues on it", "[placement]") {
  test::machine machine;
  const berth::executor<card, host, other_card> ex{"mock://0", "cpu", "mock://0"};
  CHECK(machine[0].open_queues == 2);
  CHECK(ex.queues(cards{})[0] != ex.queues(cards{})[1]);
}

TEST_CASE("any_of takes the URI's backend, or else the first with a device", "[placement]") {
  const devices_variable unset{""};
  using choice = berth::any_of<test::mock, berth::cpu>;
  using first = berth::affinity<0, choice>;
  using second = berth::affinity<1, choice>;
  using both = berth::executor<first, second>;
  const berth::affinity<berth::dynamic, choice> all;

  CHECK(bindings(both{}.queues(all)) == "0=cpu://0 1=cpu://0");
  CHECK(berth::list_devices<choice>().devices.size() == 1);

  test::machine machine;
  CHECK(bindings(both{}.queues(all)) == "0=mock://0 1=cpu://0");
  CHECK(bindings(both{"cpu", "mock"}.queues(all)) == "0=cpu://0 1=mock://0");
  CHECK(berth::list_devices<choice>().devices.size() == 2);
  check_error(errc::no_device, {"mock or cpu"}, [] { both{"reference", "cpu"}; });

  // No other fallback exists.
  check_error(errc::no_device, {"'mock://1'"}, [] { both{"mock://1", "cpu"}; });
  machine[0].on_open = [] { throw std::runtime_error{"no firmware"}; };
  check_error(errc::device_failed, {"cannot open 'mock://0'", "no firmware"}, [] { both{}; });
}

TEST_CASE("a dynamic ordinal takes the devices that the others leave", "[placement]") {
  const devices_variable unset{""};
  test::machine machine{3};
  using mixed = berth::executor<cards, other_card>;
  CHECK(bindings(mixed{}.queues(cards{})) == "3=mock://0 4=mock://1 5=mock://2");
  CHECK(bindings(mixed{"mock://2", "mock://2", "mock://1"}.queues(cards{})) ==
        "4=mock://2 5=mock://2 3=mock://1");
  check_error(errc::no_device, {"at least 2"}, [] { mixed{"mock"}; });
}

TEST_CASE("with dynamic ordinals, placement is checked at submission", "[placement]") {
  const berth::executor<hosts> ex{"cpu", "cpu"};
  const std::vector<berth::queue<hosts>> queues = ex.queues(hosts{});
  berth::buffer<test::word, hosts> left{queues[0], words{1, 2}};
  berth::buffer<test::word, hosts> right{queues[1], words{10, 20}};

  check_error(errc::invalid_argument,
              {"'add'", "one device", "argument 1 is on device 0", "argument 2 is on device 1"},
              [&] { ex.launch(test::add, left.extent(), left, right); });
  check_error(errc::invalid_argument, {"on device 1", "queue of device 0"},
              [&] { queues[0].launch(test::add, right.extent(), right, right); });
  check_error(errc::invalid_argument, {"queue of device 0"}, [&] { queues[0].fill(right, 0); });
  check_error(errc::invalid_argument, {"queue of device 0"}, [&] { queues[0].copy(right, right); });
  check_error(errc::no_device, {"ordinal 5"},
              [&] { (void)ex.queue(berth::affinity<5, berth::cpu>{}); });

  SECTION("a static ordinal is had by an explicit, checked conversion") {
    using fixed = berth::view<test::word, other_host>;
    static_assert(!std::is_convertible_v<decltype(right)&, fixed>);
    static_assert(std::is_convertible_v<fixed, berth::view<test::word, hosts>>);
    CHECK(ex.read(fixed{right}) == words{10, 20});
    check_error(errc::invalid_argument, {"device 0", "ordinal 1"}, [&] { fixed{left}; });
    check_error(errc::invalid_argument, {"device 0", "ordinal 1"},
                [&] { berth::queue<other_host>{queues[0]}; });
  }
  SECTION("a queue copies to and from its own device") {
    queues[0].copy(left.slice(0, 1), right.slice(0, 1));
    queues[0].copy(right, left);
    CHECK(doubled(ex, left) == words{2, 40});
  }
}

TEST_CASE("a queue has the executor's verbs, and needs no other device's type", "[placement]") {
  test::on_each_pair([](auto& ex) {
    const berth::queue<test::other_device> queue = ex;
    berth::buffer<test::word, test::other_device> x{queue, berth::extent{3}};
    CHECK(x.queue() == queue);
    CHECK(queue == ex.queue(test::other_device{}));
    CHECK(queue.ordinal() == 1);

    queue.fill(x, 4);
    queue.write(words{1}, x.slice(0, 1));
    queue.copy(x.slice(0, 1), x.slice(2, 3));
    queue.wait();
    CHECK(doubled(queue, x) == words{2, 8, 2});
    CHECK(doubled(ex, x) == words{4, 16, 4});
  });
}
