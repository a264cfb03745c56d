// Continues a text with a GPT-2 model, on any number of devices.
#include <berth/io.hpp>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "config.hpp"
#include "model.hpp"
#include "options.hpp"
#include "sampler.hpp"
#include "tokenizer.hpp"
#include "utf8.hpp"

namespace gpt2 {
namespace {

using clock = std::chrono::steady_clock;

double milliseconds_since(clock::time_point start) {
  return std::chrono::duration<double, std::milli>{clock::now() - start}.count();
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  throw std::runtime_error{std::string{"cannot write the text: "} + std::strerror(errno)};
}

struct request {
  options chosen;
  config sizes;
  vocabulary known;
  std::string prompt;
  std::vector<token> tokens;
};

request read_request(const options& chosen) {
  if (std::error_code ignored; !std::filesystem::is_directory(chosen.folder, ignored)) {
    throw std::runtime_error{"there is no folder '" + chosen.folder +
                             "'. Download a model, and name the folder that has its config.json"};
  }
  if (std::error_code ignored; std::filesystem::exists(chosen.folder + "/snapshots", ignored) &&
                               !std::filesystem::exists(chosen.folder + "/config.json", ignored)) {
    throw std::runtime_error{"'" + chosen.folder +
                             "' is a cache of Hugging Face. Name a folder in its snapshots/"};
  }
  const config sizes = read_config(chosen.folder);
  request job{chosen, sizes, read_vocabulary(chosen.folder, sizes.vocabulary), "", {}};
  job.prompt =
      chosen.prompt_file ? berth::io::read_text(*chosen.prompt_file) : chosen.prompt.value_or("");
  job.tokens = tokenize(job.known, job.prompt);
  return job;
}

void print_ids(std::span<const token> tokens) {
  std::string line;
  for (const token id : tokens) {
    line += (line.empty() ? "" : " ") + std::to_string(id);
  }
  print(line + "\n");
}

/// The model needs at least one token, and no more than it has positions for.
void fit_prompt(request& job) {
  if (job.tokens.empty() && !job.known.separator) {
    throw std::runtime_error{"this model has no <|endoftext|> to begin from. Give a --prompt"};
  }
  if (job.tokens.empty()) job.tokens = {*job.known.separator};
  if (std::ssize(job.tokens) > job.sizes.context) {
    throw std::runtime_error{"the prompt has " + std::to_string(job.tokens.size()) +
                             " tokens, and the model's context length is " +
                             std::to_string(job.sizes.context) + ". Shorten the prompt"};
  }
}

/// A plan is made for this prompt, and for as many steps as can follow it.
placement placement_for(const request& job) {
  placement where = job.chosen.where;
  if (where.plan) {
    const auto given = static_cast<int>(job.tokens.size());
    where.plan->prompt_tokens = given;
    where.plan->steps = std::max(1, std::min(job.chosen.tokens - 1, job.sizes.context - given));
  }
  return where;
}

/// Planning and generating may take minutes, so a file that cannot be written must show first.
void check_outputs(const options& chosen) {
  const planning plan = chosen.where.plan.value_or(planning{});
  std::vector<std::filesystem::path> taken;
  for (const std::string& name :
       {plan.cost_file, plan.explanation_file, chosen.logits_file.value_or("")}) {
    if (name.empty()) continue;
    // A file of costs may be read-only if it has them all.
    if (name != plan.cost_file) berth::io::check_output(name);
    std::error_code ignored;
    const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(name), ignored);
    if (!path.empty() && std::ranges::count(taken, path) != 0) {
      throw examples::usage_error{"'" + name +
                                  "' is named for two outputs. Give each its own file"};
    }
    taken.push_back(path);
  }
}

struct outcome {
  int tokens = 0;  ///< How many were chosen, an end-of-text token included.
  double prompt_milliseconds = 0;
  double decoding_milliseconds = 0;  ///< From the first chosen token to the last.
  const char* early_end = nullptr;
  std::vector<float> logits;
};

outcome generate(model& network, const request& job, bool is_shown) {
  sampler choice{job.chosen.choice, job.sizes.vocabulary};
  character_stream text;
  if (is_shown) print(text.add(job.prompt));

  outcome done;
  token last = 0;
  int position = 0;
  std::span<const token> unseen = job.tokens;
  while (done.tokens < job.chosen.tokens) {
    if (position == job.sizes.context) {
      done.early_end = "the context is full";
      break;
    }
    const clock::time_point start = clock::now();
    const std::span<const float> logits = network.feed(unseen, position);
    position += static_cast<int>(unseen.size());
    last = choice.choose(logits);
    unseen = {&last, 1};
    const bool is_first = ++done.tokens == 1;
    (is_first ? done.prompt_milliseconds : done.decoding_milliseconds) += milliseconds_since(start);

    if (job.chosen.logits_file) done.logits.insert(done.logits.end(), logits.begin(), logits.end());
    if (std::ranges::count(job.sizes.end_tokens, last) != 0) {
      done.early_end = "the model ended the text";
      break;
    }
    if (is_shown) print(text.add(job.known.bytes[static_cast<std::size_t>(last)]));
  }
  if (is_shown) print(text.end());
  return done;
}

/// The first line break ends the text on a terminal.
void report(const request& job, const outcome& done) {
  std::fprintf(stderr, "\nprompt: %zu tokens in %.2f ms\n", job.tokens.size(),
               done.prompt_milliseconds);
  if (const int steps = done.tokens - 1; steps > 0) {
    std::fprintf(stderr, "decoding: %d tokens in %.2f ms, %.1f a second\n", steps,
                 done.decoding_milliseconds, 1000 * steps / done.decoding_milliseconds);
  }
  if (done.early_end) std::fprintf(stderr, "stopped: %s\n", done.early_end);
}

void run(const options& chosen) {
  const clock::time_point start = clock::now();
  request job = read_request(chosen);
  if (chosen.wants_ids) return print_ids(job.tokens);
  fit_prompt(job);
  check_outputs(chosen);

  model network{chosen.folder, job.sizes, placement_for(job)};
  std::fprintf(stderr, "%sready in %.0f ms\n", network.description().c_str(),
               milliseconds_since(start));
  outcome done;
  for (int count = 0; count < chosen.runs; ++count) {
    done = generate(network, job, count == 0);
    report(job, done);
  }
  if (chosen.logits_file) {
    berth::io::write_npy(*chosen.logits_file, done.logits, {done.tokens, job.sizes.vocabulary});
  }
}

}  // namespace
}  // namespace gpt2

int main(int count, char** words) try {
  const gpt2::options chosen = gpt2::parse_options({words + 1, words + count});
  if (chosen.wants_help) {
    gpt2::print(gpt2::usage);
  } else {
    gpt2::run(chosen);
  }
  return 0;
} catch (const examples::usage_error& error) {
  std::fprintf(stderr, "gpt2: %s. See gpt2 --help\n", error.what());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpt2: %s\n", error.what());
  return 1;
}
