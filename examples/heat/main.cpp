// Heat diffusion on any devices of this process.
#include "program.hpp"

int main(int count, char** words) {
  return heat::run(berth::ranks{}, {words + 1, words + count});
}
