// Runs berth's conformance suite on acme.
#include <berth/testing/conformance.hpp>

#include "acme_backend.hpp"

int main(int count, char** words) {
  return berth::testing::conformance_main<acme>(count, words);
}
