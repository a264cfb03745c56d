// Tasks and DLPack on the host's backends. They share a program, which compiles the runtime once.
#include "interop/call_cases.hpp"
#include "interop/dlpack_cases.hpp"
