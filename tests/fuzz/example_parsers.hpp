// The parsers of the programs: berth-run-module's inputs and flag files, and gpt2's text files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "../../examples/berth-run-module/inputs.hpp"
#include "../../examples/berth-run-module/options.hpp"
#include "../../examples/gpt2/tokenizer.hpp"
#include "fuzz/parser.hpp"

namespace fuzz {

/// An input may name files. With no slash in it, those can only be in the scratch folder.
class confined_input {
public:
  explicit confined_input(std::string_view input) : text_(input) {
    std::ranges::replace(text_, '/', '_');
    std::filesystem::current_path(scratch().path(""));
  }

  confined_input(const confined_input&) = delete;

  ~confined_input() {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::string text_;
};

/// A few characters may rightly ask for 1 GiB, which only slows a fuzzer down.
inline bool spells_large_array(std::string_view words) {
  words = berth::detail::trimmed(words);
  if (words.starts_with('"')) words.remove_prefix(1);
  const auto type = unless_refused([&] {
    return run_module::parse_type(
        berth::detail::trimmed(words.substr(0, words.find_first_of("=\""))), {});
  });
  return type && berth::detail::byte_count(type->element, type->shape) > 4096U;
}

inline bool check_input_spelling(const std::string& words) {
  if (spells_large_array(words)) return false;
  const auto read = [](berth::scalar_type type, const std::string& spelling) {
    const std::vector<berth::placed_type> wanted{{{type, {}}, 0}};
    return run_module::input_reader{"--input", wanted}.read({spelling});
  };
  const auto values = unless_refused([&] { return read(berth::scalar_type::uint8, words); });
  if (!values || !values->front()) return values.has_value();
  const berth::io::array& first = *values->front();
  const std::string printed = run_module::array_text(first, first.size());
  const berth::io::array again = read(first.type(), printed).front().value_or(berth::io::array{});
  require(run_module::array_text(again, first.size()) == printed, "a printed array reads back");
  require(run_module::array_text(first, 2).size() <= printed.size() + 3, "a part is shorter");
  return true;
}

/// The input is a flag file if it has a flag or a comment first, and else one value of --input.
inline bool check_spelling(std::string_view input) {
  [[maybe_unused]] static const bool has_files_to_name = [] {
    scratch().put("raw", "12345678");
    berth::io::write_npy(scratch().path("a.npy"), std::vector{1.f, 2.f}, {2});
    return true;
  }();
  const confined_input confined{input};
  if (!input.starts_with("--") && input.find_first_of("#\xEF\xFF") != 0)
    return check_input_spelling(confined.text());
  std::string flag = "--flagfile=" + as_file(confined.text());
  char* const word = flag.data();
  try {
    const auto chosen = unless_refused([&] {
      return run_module::option_reader{}.read({&word, 1});
    });
    return chosen && std::ranges::all_of(chosen->inputs, check_input_spelling);
  } catch (const examples::usage_error&) {
    return false;
  }
}

/// The members of vocab.json for the 256 bytes, which no mutator would come upon.
inline std::string byte_tokens() {
  std::string members;
  int unprintable = 0;
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = is_printable ? byte : 0x100 + unprintable++;
    const auto digit = [code](int shift) { return "0123456789abcdef"[code >> shift & 15]; };
    members += std::string{"\"\\u0"} + digit(8) + digit(4) + digit(0) + "\":";
    members += std::to_string(byte) + ",";
  }
  return members;
}

/// Between tildes: config.json, the end of vocab.json, merges.txt, and a text.
inline bool check_gpt2(std::string_view input) {
  using berth::detail::take_until;
  static const std::string start_of_vocabulary = "{" + byte_tokens();
  scratch().put("config.json", take_until(input, '~'));
  scratch().put("vocab.json", start_of_vocabulary + std::string{take_until(input, '~')});
  scratch().put("merges.txt", take_until(input, '~'));
  const auto known = unless_refused([] {
    const gpt2::config model = gpt2::read_config(scratch().path(""));
    return gpt2::read_vocabulary(scratch().path(""), std::min(model.vocabulary, 512));
  });
  if (!known) return false;
  std::string joined;
  std::string shown;
  gpt2::character_stream characters;
  for (const gpt2::token id : gpt2::tokenize(*known, input)) {
    joined += known->bytes.data()[id];
    shown += characters.add(known->bytes.data()[id]);
  }
  require(joined == input, "the tokens' bytes are the text");
  require(berth::detail::is_utf8(shown), "what is shown is UTF-8");
  return true;
}

inline std::vector<parser> example_parsers() {
  return {
      {"spelling",
       check_spelling,
       {"2x2xf32=[1 -2.5][nan inf]", "\"3xi8=0x7f, +1, 0\"", "2x1xbf16=0x1p-3", "0x4xi1", "7",
        "2xf32=@raw", "*a.npy", "(ignored)",
        "# a comment\r\n--module=a\r\n--input=\"f16=1\"\r\n--expected_rtol=1e-3\r\n--help=false",
        "--device=local-task\n--expected_ulps=2\n--equality_mode=exact\n--output=\n"},
       dictionary(
           "f64 f16 bf16 i1 si16 i32 ui64 i64 true 1e39 65520 -nan 5e-324 @a.npy +a.npy "
           "--flagfile=input --function= --parameters= --expected_output= --module_mode=mmap "
           "--output_max_element_count= --expected_f32_threshold= \r \xFF\xFE")},
      {"gpt2",
       check_gpt2,
       {R"({"model_type":"gpt2","n_embd":8,"n_head":2,"eos_token_id":[1],"vocab_size":300})"
        R"(~"ab":256,"\u0120ab":257,"<|endoftext|>":258})"
        "~#version: 0.2\na b\n\xC4\xA0 ab\n~it's ab  12\xC3\xA9<|endoftext|>"},
       dictionary(
           R"("n_layer": "n_inner": "architectures": "activation_function": "relu" null )"
           R"("layer_norm_epsilon": "tie_word_embeddings": true GPT2For \u0100 \u0143 'll)")},
  };
}

}  // namespace fuzz
