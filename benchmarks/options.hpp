// The command line of berth-bench.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

inline constexpr const char* usage =
    R"(Usage: berth-bench [--device=URI] [--filter=TEXT] [--json=FILE] [--svg=FILE] [--quick] [--list]
       berth-bench --compare A.json B.json

Times berth beside other ways to do the same work, in turns and in one process, and checks every
result. A wrong result fails the run. A missed target is only reported.

  --device=URI   A cpu or opencl device, such as cpu://?threads=2 or opencl://0. Peers get as
                 many threads as berth. The peer of cpu://?kind=c is cpu. Default: cpu, then
                 cpu://?kind=c if there is a C compiler, and opencl if there is a device
  --filter=TEXT  Runs the workloads whose labels hold TEXT, or one of several between commas
  --json=FILE    Writes all the figures, with the machine, the compiler and its flags
  --svg=FILE     Draws the time of saxpy against its size, on the first device
  --quick        Only checks the results, at small sizes
  --list         Prints the labels, as NAME/SIZE, and runs nothing
  --compare      Shows what changed from one JSON file to another
  --help         Shows this text
)";

struct options {
  std::string device;
  std::string filter;
  std::string json;
  std::string svg;
  std::vector<std::string> files;
  bool is_quick = false;
  bool lists = false;
  bool compares = false;
  bool wants_help = false;
};

struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void set_option(options& chosen, const std::string& word) {
  const std::size_t equals = word.find('=');
  const std::string flag = word.substr(0, equals);
  const auto set_text = [&](std::string& text) {
    if (!text.empty()) throw usage_error{flag + " is given twice"};
    if (equals != std::string::npos) text = word.substr(equals + 1);
    if (text.empty()) throw usage_error{flag + " needs a value. Write " + flag + "=VALUE"};
  };
  const auto set_switch = [&](bool& is_on) {
    if (equals != std::string::npos) throw usage_error{flag + " takes no value"};
    is_on = true;
  };
  if (flag == "--device") return set_text(chosen.device);
  if (flag == "--filter") return set_text(chosen.filter);
  if (flag == "--json") return set_text(chosen.json);
  if (flag == "--svg") return set_text(chosen.svg);
  if (flag == "--quick") return set_switch(chosen.is_quick);
  if (flag == "--list") return set_switch(chosen.lists);
  if (flag == "--compare") return set_switch(chosen.compares);
  if (flag == "--help" || flag == "-h") return set_switch(chosen.wants_help);
  if (word.starts_with('-')) throw usage_error{"there is no option " + flag};
  chosen.files.push_back(word);
}

inline options parse_options(std::span<char* const> words) {
  options chosen;
  for (const char* const word : words) {
    set_option(chosen, word);
  }
  if (chosen.wants_help) return chosen;
  if (chosen.compares && (chosen.files.size() != 2 || words.size() != 3)) {
    throw usage_error{"--compare takes two JSON files, and no other option"};
  }
  if (!chosen.compares && !chosen.files.empty()) {
    throw usage_error{"'" + chosen.files[0] + "' is no option. To pick workloads, use --filter"};
  }
  if (!chosen.svg.empty() && (chosen.is_quick || chosen.lists)) {
    throw usage_error{"--svg needs times, which --quick and --list do not take"};
  }
  if (!chosen.json.empty() && chosen.lists) throw usage_error{"--list writes no JSON"};
  return chosen;
}

}  // namespace bench
