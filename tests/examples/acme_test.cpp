// One code generator for two device types, in one process.
#include <berth/backends/cpu_c.hpp>
#include <berth/berth.hpp>

#include <cstddef>
#include <filesystem>
#include <string>

#include "../../examples/acme/acme_backend.hpp"
#include "io/scratch.hpp"
#include "runtime/kernels.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

using host = berth::affinity<0, berth::cpu>;
using card = berth::affinity<1, acme>;
using test::word;
using test::words;

}  // namespace

TEST_CASE("the c kind serves cpu and acme at once, each with its own target") {
  // Each device's compiler refuses the flags of the other.
  const test::scratch_folder folder;
  const auto compiler_for = [&](const std::string& device) {
    const std::string script =
        folder.put(device, "#!/bin/sh\ncase \"$*\" in *-DFOR_" + device +
                               "*) ;; *) exit 1 ;; esac\n" + "echo >>\"$0.log\"\nexec cc \"$@\"\n");
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    return "compiler=" + script + "&flags=-DFOR_" + device;
  };
  const berth::executor<host, card> ex{"cpu://?kind=c&" + compiler_for("cpu"),
                                       "acme://0?" + compiler_for("acme")};
  const berth::target on_host = ex.queue(host{}).info().target;
  const berth::target on_card = ex.queue(card{}).info().target;
  CHECK((on_host.kind() == "c" && on_host.device_type() == "cpu"));
  CHECK((on_card.kind() == "c" && on_card.device_type() == "acme"));

  berth::buffer<word, host> x{ex, words{1, 2, 3}};
  test::append_digit(x, 4);
  berth::buffer<word, card> y{ex, x};
  test::append_digit(y, 5);
  CHECK(ex.read(x) == words{14, 24, 34});
  ex.copy(y, x);
  test::append_digit(x, 6);
  CHECK(ex.read(x) == words{1456, 2456, 3456});
  CHECK(ex.read(y) == words{145, 245, 345});
  CHECK_FALSE(test::contents_of(folder.path("cpu.log")).empty());
  CHECK_FALSE(test::contents_of(folder.path("acme.log")).empty());
}
