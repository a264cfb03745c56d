// Every peer on the host's processor: each build of the loops, under each scheduler.
#pragma once

#include <berth/testing/outcome.hpp>
#include <berth/testing/trial.hpp>

#include <functional>
#include <string>
#include <vector>

#include "peers/loops.hpp"
#include "peers/schedulers.hpp"

namespace bench {

/// Calls `body(part, thread)` over a range, on a scheduler's threads or else on this one.
class sharing {
public:
  explicit sharing(const scheduler* library) : library_(library) {}

  template <class Body>
  void operator()(loop_range all, const Body& body) const {
    if (library_ == nullptr) return body(part{0, all.count}, 0);
    library_->share(all, part_body{&body});
  }

private:
  const scheduler* library_;
};

/// A workload as the host's peers do it.
struct host_work {
  std::function<void(const loops&, sharing)> round;
  std::function<void()> reset;
  std::function<bool()> is_right;
  std::string variant{};

  template <class T>
  host_work(const berth::detail::outcome<T>& out, std::function<void(const loops&, sharing)> once)
      : round(std::move(once)),
        reset([&out] { out.reset(); }),
        is_right([&out] { return out.is_right(); }) {}
};

class host_peers {
public:
  explicit host_peers(int threads);

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const std::vector<const loops*>& builds() const { return builds_; }

  void add_loop(berth::testing::trial& work, const host_work& how) const;
  void add_threaded(berth::testing::trial& work, const host_work& how) const;

  /// The -ffast-math loops on OpenMP's threads.
  void add_libmvec(berth::testing::trial& work, const host_work& how) const;

private:
  int threads_;
  std::vector<const loops*> builds_;
  std::vector<scheduler> schedulers_;
};

}  // namespace bench
