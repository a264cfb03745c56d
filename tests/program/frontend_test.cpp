// Capture, verification and the passes. They share a program, which spares each the same headers.
#include "support/once/compile.hpp"
#include "support/once/load.hpp"

// The cases come second, so that they see what is compiled once.
#include "capture_cases.hpp"
#include "introduction_cases.hpp"
#include "pass_cases.hpp"
#include "planning_cases.hpp"
#include "random_frontend_cases.hpp"
