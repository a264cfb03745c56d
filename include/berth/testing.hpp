// The benchmark harness: measuring, reports as text, JSON and SVG, and workloads for any backend.
#pragma once

#include <berth/testing/benchmark.hpp>
#include <berth/testing/comparison.hpp>
#include <berth/testing/plot.hpp>
#include <berth/testing/report_file.hpp>
#include <berth/testing/result.hpp>
#include <berth/testing/workloads.hpp>
