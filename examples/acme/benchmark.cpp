// Times acme beside a plain loop. Its argument is --quick, or a part of the labels to run.
#include <berth/testing/workloads.hpp>

#include <cstdio>
#include <exception>
#include <string>

#include "acme_backend.hpp"

int main(int count, char** words) try {
  const std::string word = count > 1 ? words[1] : "";
  const bool is_quick = word == "--quick";
  berth::testing::benchmark bench{{.is_quick = is_quick, .filter = is_quick ? "" : word}};

  using card = berth::affinity<0, acme>;
  const berth::executor<card> ex;
  berth::testing::run_portable_workloads(bench, ex.queue(card{}));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
