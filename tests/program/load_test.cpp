// Loading compiled modules and calling them, from capture to results.
#include "load/call_cases.hpp"
#include "load/comparison_cases.hpp"
#include "load/device_cases.hpp"
#include "load/global_cases.hpp"
#include "load/known_failure_cases.hpp"
#include "load/queue_cases.hpp"
#include "load/random_cases.hpp"
