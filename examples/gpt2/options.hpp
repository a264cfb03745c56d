// The command line of gpt2.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "../flags.hpp"
#include "model.hpp"
#include "sampler.hpp"

namespace gpt2 {

inline constexpr const char* usage =
    R"(Usage: gpt2 --model=DIR --prompt=TEXT [--tokens=N] [--device=URI]... [OPTION]...

Continues a text with a GPT-2 model. The text goes to standard output, and figures to standard error.

  --model=DIR         Holds config.json, model.safetensors, vocab.json and merges.txt, as those of
                      distilbert/distilgpt2 and openai-community/gpt2 on Hugging Face.
  --prompt=TEXT       With none, the model begins a new text.
  --prompt-file=FILE  Takes the prompt from a file, or from /dev/stdin.
  --tokens=N          The most tokens to add. The end-of-text token stops it sooner. Default: 50
  --device=URI        Such as cpu, cpu://?threads=2, cuda, opencl://0, reference, or a plug-in;
                      berth-devices lists them. Repeat it to split the layers evenly. Default: cpu
  --plan              Places the work on those devices by measured cost instead.
  --costs=FILE        Plans, and keeps the measured costs there for the next run.
  --explain=FILE      Plans, and writes why as a table, or for Graphviz if FILE ends in .dot.

The likeliest token is taken, unless one of these is given:
  --seed=N            Equal seeds give equal text. Default: 0
  --temperature=T     Above 1 is wilder, below 1 is tamer, and 0 takes the likeliest. Default: 1
  --top-k=K           Draws among the K likeliest tokens. Default: 0, for all
  --top-p=P           Draws among the likeliest tokens that together have probability P. Default: 1

  --ids               Prints the numbers of the prompt's tokens, and runs nothing.
  --logits=FILE.npy   Saves the logits from which each token was chosen, one row each.
  --runs=N            Does it all N times for the figures, and prints the text once. Default: 1
  --help              Shows this text.
)";

struct options {
  std::string folder;
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_file;
  int tokens = 50;
  placement where;
  sampling choice;
  std::optional<std::string> logits_file;
  int runs = 1;
  bool wants_ids = false;
  bool wants_help = false;
};

inline constexpr int most_count = 1'000'000'000;

/// Returns whether the flag is one of sampling's.
inline bool read_sampling(examples::flags& flags, std::optional<double>& temperature,
                          sampling& choice) {
  if (flags.is("--temperature")) {
    temperature = flags.number(0.0, 1e6, "a number from 0 to 10^6");
  } else if (flags.is("--seed")) {
    choice.seed = flags.number(std::uint64_t{0}, std::numeric_limits<std::uint64_t>::max(),
                               "a whole number from 0 to 2^64 - 1");
  } else if (flags.is("--top-k")) {
    choice.top_k = flags.number(0, most_count, "a whole number from 0 to 10^9");
  } else if (flags.is("--top-p")) {
    choice.top_p = flags.number(0.0, 1.0, "a number from 0 to 1");
  } else {
    return false;
  }
  choice.temperature = temperature.value_or(1);
  return true;
}

/// `words` leaves out the program's name. Throws a `usage_error`.
inline options parse_options(std::span<char* const> words) {
  options chosen;
  std::optional<double> temperature;
  const auto plan = [&]() -> planning& {
    return chosen.where.plan ? *chosen.where.plan : chosen.where.plan.emplace();
  };
  for (examples::flags flags{words}; flags.next();) {
    if (flags.is_switch("--help") || flags.is_switch("-h")) {
      chosen.wants_help = true;
      return chosen;
    }
    if (flags.is("--model")) {
      chosen.folder = flags.value();
    } else if (flags.is("--prompt")) {
      chosen.prompt = flags.text();
    } else if (flags.is("--prompt-file")) {
      chosen.prompt_file = flags.value();
    } else if (flags.is("--tokens")) {
      chosen.tokens = flags.number(0, most_count, "a whole number from 0 to 10^9");
    } else if (flags.is("--device")) {
      chosen.where.devices.push_back(flags.value());
    } else if (flags.is_switch("--plan")) {
      plan();
    } else if (flags.is("--costs")) {
      plan().cost_file = flags.value();
    } else if (flags.is("--explain")) {
      plan().explanation_file = flags.value();
    } else if (flags.is_switch("--ids")) {
      chosen.wants_ids = true;
    } else if (flags.is("--logits")) {
      chosen.logits_file = flags.value();
    } else if (flags.is("--runs")) {
      chosen.runs = flags.number(1, most_count, "a whole number from 1 to 10^9");
    } else if (!flags.is_flag()) {
      throw examples::usage_error{"'" + flags.name() +
                                  "' is no option. Write --prompt=\"TEXT\", with the quotes"};
    } else if (!read_sampling(flags, temperature, chosen.choice)) {
      flags.refuse();
    }
  }
  if (chosen.folder.empty()) throw examples::usage_error{"name a model's folder with --model=DIR"};
  if (chosen.prompt && chosen.prompt_file) {
    throw examples::usage_error{"give --prompt or --prompt-file, and not both"};
  }
  if (chosen.where.devices.empty()) chosen.where.devices = {"cpu"};
  return chosen;
}

}  // namespace gpt2
