// count_allocations FOLDER URI...: prints how often all threads allocate while gpt2 generates.
#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "../../../benchmarks/heap.hpp"
#include "../../../examples/gpt2/model.hpp"
#include "../../../examples/gpt2/sampler.hpp"

int main(int count, char** words) try {
  const std::string folder = words[1];
  const gpt2::config sizes = gpt2::read_config(folder);
  gpt2::model network{folder, sizes, {{words + 2, words + count}}};
  gpt2::sampler choice{{.temperature = 1, .top_k = 500, .top_p = 0.9}, sizes.vocabulary};

  gpt2::token last = 0;
  const auto allocations_in = [&](int begin, int end) -> long long {
    return bench::count_allocations([&] {
      for (int position = begin; position < end; ++position) {
        last = choice.choose(network.feed({&last, 1}, position));
      }
    });
  };
  std::printf("first token: %lld\n", allocations_in(0, 1));
  std::printf("all later ones: %lld\n", allocations_in(1, sizes.context));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
