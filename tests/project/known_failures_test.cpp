// Ways in which libraries like this one have failed, on every backend. docs/known-failures.md lists
// them, with the tests elsewhere that hold the rest.
#include "project/known_failures/order_cases.hpp"
#include "project/known_failures/process_cases.hpp"
#include "project/known_failures/size_cases.hpp"
#include "project/known_failures/text_cases.hpp"
#include "project/known_failures/thread_cases.hpp"
