// Inputs that look sound, and would break what a parser promises.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fuzz/example_parsers.hpp"
#include "fuzz/module_parsers.hpp"
#include "support/catch.hpp"

namespace fuzz {

TEST_CASE("a vocabulary whose merges would change the text is refused") {
  const std::string config = R"({"model_type":"gpt2"}~)";
  CHECK_FALSE(check_gpt2(config + R"("":300,"<b":300}~< b)" + "\na \n~a<b"));
  // A special token stands for its own UTF-8, so the second of these does not begin with a space.
  CHECK_FALSE(
      check_gpt2(config + R"("[\u4e00":300,"[\u4e00\u0120":301})" + "~[\xE4\xB8\x80 \xC4\xA0~"));
}

TEST_CASE("a bool in a module's data is 0 or 1, whatever its byte") {
  using namespace berth::detail::compiled;
  const auto data =
      std::make_shared<berth::io::array>(berth::scalar_type::boolean, std::vector<std::int64_t>{1});
  data->bytes()[0] = std::byte{2};
  program code;
  code.globals.push_back({"mask", {berth::scalar_type::boolean, {1}}, 0, false, data});
  const std::string path = as_section_file(marked(program_writer{}.write(code)));
  CHECK(berth::detail::read_file(path, read_program).globals[0].data->bytes()[0] == std::byte{1});
}

}  // namespace fuzz
