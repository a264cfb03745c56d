// Built once as a library that throws, and once as the program that catches.
#include <berth/core/error.hpp>

[[gnu::visibility("default")]] void fail_in_library();

#ifdef BERTH_TEST_LIBRARY
void fail_in_library() {
  throw berth::error{berth::errc::race, "from the library"};
}
#else
int main() {
  try {
    fail_in_library();
  } catch (const berth::error& thrown) {
    return thrown.code() == berth::errc::race ? 0 : 1;
  }
  return 1;
}
#endif
