// What both translation units of the program instantiate, each for its own instruction set.
#pragma once

#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>
#include <berth/io.hpp>

#include <vector>

using device = berth::affinity<0, berth::any_of<berth::cpu, berth::reference>>;
using vector = berth::buffer<float, device>;

inline constexpr berth::kernel advance{"advance_by_exp", [](auto k, auto x) {
                                         auto i = k.index();
                                         x[i] = x[i] * 0.7F +
                                                berth::exp(berth::cast<float>(i) * -0.01F);
                                       }};

void advance_natively(const berth::queue<device>& queue, vector& x);
