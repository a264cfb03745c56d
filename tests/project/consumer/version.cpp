// Runs a device, and succeeds if its argument is the version of the headers.
#include <berth/berth.hpp>

#include <string>
#include <vector>

#if BERTH_VERSION < 10000
#error "the preprocessor must be able to compare the version"
#endif

int main(int count, char** words) {
  using host = berth::affinity<0, berth::cpu>;
  const berth::executor<host> ex;
  const berth::buffer<int, host> packed{ex, std::vector<int>{berth::version}};
  const int number = ex.read(packed)[0];
  const std::string spelled = std::to_string(number / 10000) + "." +
                              std::to_string(number / 100 % 100) + "." +
                              std::to_string(number % 100);
  return count == 2 && words[1] == spelled ? 0 : 1;
}
