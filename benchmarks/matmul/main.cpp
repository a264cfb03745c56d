// Times matmul beside OpenBLAS and beside the memory's bandwidth.
//
//   berth-bench-matmul [THREADS [FILTER]]
#include <berth/berth.hpp>
#include <berth/ops/matmul.hpp>
#include <berth/ops/vendor/cblas_functions.hpp>
#include <berth/testing/benchmark.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

namespace {

using namespace berth;
using host = affinity<0, cpu>;
using blas = detail::cblas_functions;

struct product {
  std::string name;
  int rows;
  int depth;
  int columns;
  bool is_turned = false;  ///< The right is stored as columns by depth.
  int copies = 1;          ///< Of the right. A round takes each in turn, so that no cache helps.
};

/// Small whole numbers, whose sums are the same in any order.
float number_at(std::int64_t place) {
  return static_cast<float>(place % 7 - 3);
}

/// Reads each byte once, as `Streams` runs side by side.
template <int Streams>
void read_through(const void* data, std::int64_t begin, std::int64_t end) {
  using lanes = detail::vector<std::uint32_t>;
  const auto* const first = static_cast<const lanes*>(data) + begin;
  const std::int64_t each = (end - begin) / Streams;
  lanes seen{};
  for (std::int64_t at = 0; at + 1 < each; at += 2) {
#pragma GCC unroll 8
    for (int stream = 0; stream < Streams; ++stream) {
      seen |= first[stream * each + at] | first[stream * each + at + 1];
    }
  }
  asm volatile("" : : "m"(seen));
}

class stage {
public:
  stage(int threads, const std::string& filter)
      : bench_({.filter = filter}),
        ex_{detail::text({"cpu://?threads=", threads})},
        pool_(threads) {
    void (*set_threads)(int) = nullptr;
    const char* (*core_name)() = nullptr;
    peer_.library.bind(set_threads, "openblas_set_num_threads");
    peer_.library.bind(core_name, "openblas_get_corename");
    set_threads(threads);
    std::printf("%d threads; OpenBLAS has chosen its kernels for %s\n", threads, core_name());
  }

  template <class Stored = float>
  void measure(const product& work, std::vector<testing::goal> goals) {
    if (!bench_.wants(work.name, work.columns)) return;
    const std::int64_t size = std::int64_t{work.depth} * work.columns;
    std::vector<float> left(static_cast<std::size_t>(work.rows * work.depth));
    std::vector<Stored> right(static_cast<std::size_t>(size));
    std::ranges::generate(left, [at = 0]() mutable { return number_at(at++); });
    std::ranges::generate(right, [at = 0]() mutable { return cast<Stored>(number_at(at++)); });
    const buffer<float, host, 2> a{ex_, extent{work.rows, work.depth}, left};
    const int stored_rows = work.is_turned ? work.columns : work.depth;
    buffer<Stored, host, 3> b{ex_, extent{work.copies, stored_rows, size / stored_rows},
                              uninitialized};
    for (int copy = 0; copy < work.copies; ++copy) {
      ex_.write(right, b.take(axis<0>, copy));
    }
    buffer<float, host, 2> c{ex_, extent{work.rows, work.columns}};
    ex_.wait();

    testing::trial trial{.name = work.name, .size = work.columns, .goals = std::move(goals)};
    const auto add = [&](const char* name, const auto& round) {
      trial.contenders.push_back({name, "", [&] { ex_.fill(c, 0.5F).wait(); },
                                  testing::repeat(round),
                                  [&] { return is_right(work, first_of(c)); }});
    };
    const auto by_berth = [&](bool is_exact) {
      return [&, is_exact] {
        for (int copy = 0; copy < work.copies; ++copy) {
          ops::matmul_into(c, a, b.take(axis<0>, copy),
                           {.transpose_right = work.is_turned, .exact = is_exact});
        }
        ex_.wait();
      };
    };
    add("berth", by_berth(false));
    if (work.name == "square" && work.columns == 1024) add("berth, exact", by_berth(true));
    if constexpr (std::is_same_v<Stored, float>) {
      add("OpenBLAS", [&] {
        for (int copy = 0; copy < work.copies; ++copy) {
          by_peer(work, first_of(a), first_of(b) + copy * size, first_of(c));
        }
      });
    }
    if (work.rows == 1) {
      trial.bytes = static_cast<double>(b.size()) * sizeof(Stored);
      add_readers(trial, first_of(b));
    }
    bench_.measure(trial);
  }

private:
  template <class Whole>
  static typename Whole::value_type* first_of(const Whole& elements) {
    return reinterpret_cast<typename Whole::value_type*>(
        detail::insider::region_of(elements).memory->host);
  }

  static bool is_right(const product& work, const float* found) {
    for (std::int64_t at = 0; at < std::int64_t{work.rows} * work.columns; at += 101) {
      const auto [row, column] = std::div(at, std::int64_t{work.columns});
      float sum = 0;
      for (std::int64_t k = 0; k < work.depth; ++k) {
        sum += number_at(row * work.depth + k) *
               number_at(work.is_turned ? column * work.depth + k : k * work.columns + column);
      }
      if (found[at] != sum) return false;
    }
    return true;
  }

  void by_peer(const product& work, const float* a, const float* b, float* c) const {
    const int pitch = work.is_turned ? work.depth : work.columns;
    if (work.rows == 1) {
      return peer_.floats.by_vector(
          blas::row_major, work.is_turned ? blas::as_stored : blas::transposed,
          work.is_turned ? work.columns : work.depth, pitch, 1, b, pitch, a, 1, 0, c, 1);
    }
    peer_.floats.by_matrix(
        blas::row_major, blas::as_stored, work.is_turned ? blas::transposed : blas::as_stored,
        work.rows, work.columns, work.depth, 1, a, work.depth, b, pitch, 0, c, work.columns);
  }

  /// The bandwidth is that of the quickest way to read the same memory on the same threads.
  void add_readers(testing::trial& trial, const void* memory) {
    const auto count = static_cast<std::int64_t>(trial.bytes / detail::register_bytes);
    int streams = 1;
    for (const auto reader :
         {&read_through<1>, &read_through<2>, &read_through<4>, &read_through<8>}) {
      const auto round = [this, reader, memory, count] { pool_.run(reader, memory, count, 16, 4); };
      trial.contenders.push_back(
          {"reading", detail::text({streams, " streams"}), {}, testing::repeat(round), [] {
             return true;
           }});
      streams *= 2;
    }
  }

  testing::benchmark bench_;
  executor<host> ex_;
  detail::thread_pool pool_;
  const blas& peer_ = blas::get();
};

void measure_all(stage& on) {
  const testing::goal near_blas{testing::bound::at_most, 1.1, {"OpenBLAS"}};
  const testing::goal near_memory{testing::bound::at_least, 0.9, {"reading"}};
  for (const int size : {512, 1024, 2048}) {
    on.measure({"square", size, size, size}, {near_blas});
  }
  on.measure({"square_turned", 1024, 1024, 1024, true}, {near_blas});
  on.measure({"vector_rows", 1, 768, 3072, false, 32}, {near_memory});
  on.measure({"vector_rows", 1, 768, 768, false, 128}, {near_memory});
  on.measure({"vector_columns", 1, 768, 50257, true, 2}, {near_memory});
  on.measure<half>({"vector_half_rows", 1, 768, 3072, false, 64}, {near_memory});
  on.measure<half>({"vector_half_columns", 1, 768, 50257, true, 4}, {near_memory});
  for (const int rows : {4, 12, 16, 32, 256}) {
    on.measure({detail::text({"layer_", rows, "_rows"}), rows, 768, 3072, false, 12}, {near_blas});
  }
}

}  // namespace

int main(int count, char** words) try {
  // Either would keep OpenBLAS from its best code.
  for (const char* const setting : {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}) {
    ::unsetenv(setting);
  }
  const device_uri wanted{detail::text({"cpu://?threads=", count > 1 ? words[1] : "1"})};
  const auto threads = count > 1 ? *wanted.number("threads", 1, 1024) : detail::usable_cores();
  stage on{static_cast<int>(threads), count > 2 ? words[2] : ""};
  measure_all(on);
} catch (const std::exception& thrown) {
  std::fprintf(stderr, "%s\n", thrown.what());
  return 1;
}
