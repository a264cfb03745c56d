// Well-formed and damaged file contents, made without the code under test.
#pragma once

#include <berth/core/error.hpp>

#include <cstddef>
#include <initializer_list>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "support/errors.hpp"

namespace test {

inline std::string bytes(std::initializer_list<int> values) {
  std::string result;
  for (const int value : values) {
    result.push_back(static_cast<char>(value));
  }
  return result;
}

template <class T>
std::vector<std::remove_const_t<T>> to_vector(std::span<T> values) {
  return {values.begin(), values.end()};
}

inline std::string npy_file(const std::string& dictionary, const std::string& data,
                            int version = 1) {
  const int length = static_cast<int>(dictionary.size());
  const std::string wide_length = version == 1 ? "" : bytes({0, 0});
  return "\x93NUMPY" + bytes({version, 0, length % 256, length / 256}) + wide_length + dictionary +
         data;
}

inline std::string npy_dictionary(const std::string& descr, const std::string& shape,
                                  bool fortran_order = false) {
  return "{'descr': '" + descr + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

/// Every shorter start of `whole` is refused, and so is every mutation that is not read.
template <class Read>
void check_damage(const std::string& whole, Read read) {
  const scratch_folder folder;
  read(folder.put("whole", whole));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    CAPTURE(whole, length);
    const std::string path = folder.put("cut", whole.substr(0, length));
    check_error(berth::errc::bad_file, {path}, [&] { read(path); });
  }

  std::mt19937 random{7};
  const std::string likely = "0123456789(),'#- \r\n";
  for (int round = 0; round < 400; ++round) {
    std::string mutated = whole;
    for (int edit = 0; edit <= round % 3; ++edit) {
      const char byte = round % 2 ? static_cast<char>(random()) : likely[random() % likely.size()];
      const std::size_t at = random() % mutated.size();
      mutated.replace(at, random() % 2, round % 5 == 0 ? 9 : 1, byte);
    }
    try {
      read(folder.put("mutated", mutated));
    } catch (const berth::error& thrown) {
      CAPTURE(mutated, thrown.what());
      CHECK(thrown.code() == berth::errc::bad_file);
    }
  }
}

}  // namespace test
