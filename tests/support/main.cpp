// The main function of every test program, compiled once.
#ifdef BERTH_TEST_CATCH2_V2
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#else
#include <catch2/catch_session.hpp>
#endif

int main(int count, char** words) {
  return Catch::Session{}.run(count, words);
}
