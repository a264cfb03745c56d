// Workloads in which each point needs its neighbours: two stencils, and the denoise example.
#include <array>
#include <vector>

#include "denoise/diffusion.hpp"
#include "workloads/stage.hpp"

namespace bench {
namespace {

// clang-format off
constexpr berth::kernel stencil_2d{"stencil_2d", [](auto k, auto in, auto out) {
  auto [y, x] = k.indices();
  out(y, x) = in(y - 1, x) + in(y + 1, x) + in(y, x - 1) + in(y, x + 1) - 4 * in(y, x);
}};

constexpr berth::kernel stencil_3d{"stencil_3d", [](auto k, auto in, auto out) {
  auto [z, y, x] = k.indices();
  auto across = in(z - 1, y, x) + in(z + 1, y, x) + in(z, y - 1, x) + in(z, y + 1, x);
  out(z, y, x) = across + in(z, y, x - 1) + in(z, y, x + 1) - 6 * in(z, y, x);
}};
// clang-format on

template <int Rank>
berth::extent<Rank> cube(index side) {
  std::array<index, Rank> sizes;
  sizes.fill(side);
  return berth::extent<Rank>{sizes};
}

/// `inner` points along each axis, and a border of one around them.
template <int Rank, class Kernel>
void run_stencil(const stage& on, const char* name, index inner, const Kernel& kernel,
                 const berth::origin<Rank>& corner) {
  if (!on.wants(name, inner)) return;
  constexpr auto loop = Rank == 2 ? &loops::stencil_2d : &loops::stencil_3d;
  const index side = inner + 2;
  const berth::extent<Rank> whole = cube<Rank>(side);
  const peer_array<float> host_in{whole.size(), small_numbers{1}};
  const outcome<float> out{whole.size()};
  (narrow_loops().*loop)({0, inner}, side, host_in.data(), out.expected());

  const buffer<float, Rank> in{on.device, whole, host_in.span()};
  buffer<float, Rank> next{on.device, whole};
  const berth::box<Rank> interior{corner, cube<Rank>(inner)};
  const auto submit = [&] { on.device.launch(kernel, interior, in, next); };
  const auto round = [&](const loops& build, sharing share) {
    share({inner, 1}, [&](part range, int) {
      (build.*loop)(range, side, host_in.data(), out.values().data());
    });
  };
  trial work{name, inner, 8 * static_cast<double>(whole.size())};
  work.contenders = {out.on_device(next, submit_and_wait(on.device, submit))};
  on.add_peers(work, {out, round});
  const char* const raw_kernel = Rank == 2 ? "stencil_2d" : "stencil_3d";
  on.add_peers(work, {raw_kernel, std::vector<index>(Rank, inner), {raw_buffer(host_in)}}, out);
  work.goals = on.goals({{at_most, 1.05}});
  on.measure(work, out.values());
}

/// One step, by the example's own class.
void run_denoise(const stage& on) {
  const index side = on.size(2048, 67);
  if (!on.wants("denoise", side)) return;
  const denoise::settings strength;
  const float falloff = -1 / (strength.kappa * strength.kappa);
  const peer_array<float> noisy{side * side, numbers_between{0.3F, 0.7F, 1}};
  const auto loop = [&](const loops& build, part rows, float* to) {
    build.denoise(rows, side, falloff, strength.rate, noisy.data(), to);
  };
  outcome<float> out{side * side};
  out.tolerance = 1e-5;
  loop(narrow_loops(), {0, side}, out.expected());

  const berth::executor<any_device> ex{on.device.uri().to_string()};
  denoise::diffusion<any_device> picture{berth::mesh<any_device>{ex}, berth::extent{side, side},
                                         strength};
  const auto restore = [&] {
    picture.write(noisy.span());
    ex.wait();
  };
  const auto is_right = [&] {
    picture.read(out.values());
    return out.is_right();
  };
  const auto round = [&](const loops& build, sharing share) {
    share({side, 1}, [&](part rows, int) { loop(build, rows, out.values().data()); });
  };
  const auto run = submit_and_wait(ex, [&] { picture.step(); });
  trial work{"denoise", side, 0, {{"berth", "", restore, run, is_right}}};
  work.resets_each_turn = true;
  on.add_peers(work, {out, round});
  if (on.host != nullptr) on.host->add_libmvec(work, {out, round});
  on.add_peers(work, {"denoise", {side, side}, {falloff, strength.rate, raw_buffer(noisy)}}, out);
  work.goals = on.goals({{at_least, 5, {"OpenMP"}}});
  on.measure(work, out.values());
}

}  // namespace

void run_grids(const stage& on) {
  run_stencil<2>(on, "stencil-2d", on.size(4096, 99), stencil_2d, berth::origin{1, 1});
  run_stencil<3>(on, "stencil-3d", on.size(256, 21), stencil_3d, berth::origin{1, 1, 1});
  run_denoise(on);
}

}  // namespace bench
