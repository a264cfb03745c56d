// Timing contenders in turns, so that whatever else the machine does hits them alike.
#pragma once

#include <berth/core/error.hpp>
#include <berth/testing/result.hpp>
#include <berth/testing/trial.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

namespace berth::detail {

inline double steady_seconds() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

/// Of all the process's threads together.
inline double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

/// Sleeps until the workers of the last contender have stopped spinning, or for half a second.
inline void wait_until_quiet() {
  for (int naps = 0; naps < 50; ++naps) {
    const double before = processor_seconds();
    // The system adds up other threads' time only at its ticks, which may be this far apart.
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    if (processor_seconds() - before < 0.001) return;
  }
}

struct sampling {
  int turns = 7;
  double warm_seconds = 0.004;    ///< At the start of each turn.
  double turn_seconds = 0.008;    ///< Of samples in each turn, which has at least one.
  double sample_seconds = 0.001;  ///< So that reading the clock does not count.
  std::function<double()> clock = steady_seconds;
  std::function<void()> settle = wait_until_quiet;
};

inline void check_contender(const testing::trial& work, const testing::contender& one) {
  if (one.reset) one.reset();
  one.run(1);
  if (one.is_right()) return;
  fail(errc::wrong_result,
       {"'", one.name, "'", one.variant.empty() ? "" : text({" (", one.variant, ")"}),
        " gave a wrong result in ", work.name, "/", work.size});
}

/// One contender's samples.
class sampler {
public:
  sampler(const testing::trial& work, const testing::contender& one, const sampling& plan)
      : work_(&work), contender_(&one), plan_(&plan) {}

  [[nodiscard]] const testing::contender& contender() const { return *contender_; }

  /// The least time seen, which noise can only raise. It is for choosing among variants.
  double audition() {
    take_turn(2);
    const double least = *std::min_element(samples_.begin(), samples_.end());
    samples_.clear();
    return least;
  }

  void take_turn(int least_samples = 1) {
    if (work_->resets_each_turn && contender_->reset) contender_->reset();
    warm_up();
    const double end = plan_->clock() + plan_->turn_seconds;
    for (int taken = 0; taken < least_samples || plan_->clock() < end; ++taken) {
      samples_.push_back(time_rounds() / static_cast<double>(rounds_));
    }
  }

  [[nodiscard]] testing::timing summary() const {
    testing::timing found = summarize(samples_);
    found.name = contender_->name;
    found.variant = contender_->variant;
    return found;
  }

private:
  /// A contender that does nothing would otherwise double its rounds until they overflow.
  static constexpr std::int64_t most_rounds = std::int64_t{1} << 30;

  [[nodiscard]] double time_rounds() const {
    const double start = plan_->clock();
    contender_->run(rounds_);
    return plan_->clock() - start;
  }

  /// Wakes its workers, fills the caches, and finds how many rounds make a sample.
  void warm_up() {
    const double end = plan_->clock() + plan_->warm_seconds;
    do {
      while (time_rounds() < plan_->sample_seconds && rounds_ < most_rounds) {
        rounds_ *= 2;
      }
    } while (plan_->clock() < end);
  }

  const testing::trial* work_;
  const testing::contender* contender_;
  const sampling* plan_;
  std::int64_t rounds_ = 1;
  std::vector<double> samples_;
};

/// The quickest contender of this name, checked.
inline sampler best_variant(const testing::trial& work, const std::string& name,
                            const sampling& plan) {
  std::vector<sampler> variants;
  for (const testing::contender& one : work.contenders) {
    if (one.name == name) variants.emplace_back(work, one, plan);
  }
  std::size_t best = 0;
  if (variants.size() > 1) {
    plan.settle();
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t at = 0; at < variants.size(); ++at) {
      const double seconds = variants[at].audition();
      if (seconds >= least) continue;
      least = seconds;
      best = at;
    }
  }
  check_contender(work, variants[best].contender());
  return variants[best];
}

/// One timing for each name, in the order of their first contenders.
inline std::vector<testing::timing> time_contenders(const testing::trial& work,
                                                    const sampling& plan) {
  std::vector<sampler> field;
  for (const testing::contender& one : work.contenders) {
    const auto is_namesake = [&](const sampler& kept) { return kept.contender().name == one.name; };
    if (std::any_of(field.begin(), field.end(), is_namesake)) continue;
    field.push_back(best_variant(work, one.name, plan));
  }
  // Each turn starts one further on, so that no contender is always the first.
  for (std::size_t turn = 0; std::cmp_less(turn, plan.turns); ++turn) {
    for (std::size_t step = 0; step < field.size(); ++step) {
      plan.settle();
      field[(turn + step) % field.size()].take_turn();
    }
  }
  std::vector<testing::timing> timings;
  timings.reserve(field.size());
  for (const sampler& one : field) {
    // Once warm, a contender may take another path than it did at first.
    check_contender(work, one.contender());
    timings.push_back(one.summary());
  }
  return timings;
}

}  // namespace berth::detail
