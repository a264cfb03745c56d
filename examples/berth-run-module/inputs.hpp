// The arrays that --input and --expected_output stand for.
#pragma once

#include "spelling.hpp"

#include <berth/io/npy.hpp>
#include <berth/program/signature.hpp>
#include <berth/runtime/failures.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace run_module {

/// Takes the flags of one sort in their order, since a file can be read on from where it was left.
class input_reader {
public:
  /// `wanted` has the types that the values are for.
  input_reader(const char* flag, const std::vector<berth::placed_type>& wanted)
      : flag_(flag), wanted_(wanted) {}

  /// A value is missing for "(ignored)".
  std::vector<std::optional<berth::io::array>> read(const std::vector<std::string>& spellings) {
    for (const std::string& each : spellings) {
      try {
        add(unquoted(berth::detail::trimmed(each)));
      } catch (...) {
        berth::detail::rethrow_at({flag_, "=", excerpt(each, 60), ": "});
      }
    }
    for (auto& [path, file] : raw_files_) {
      require_end(*file);
    }
    return std::move(values_);
  }

private:
  using open_files = std::map<std::string, std::unique_ptr<berth::detail::file_reader>>;

  static std::string_view unquoted(std::string_view words) {
    const bool is_quoted = words.size() >= 2 && words.front() == '"' && words.back() == '"';
    return is_quoted ? words.substr(1, words.size() - 2) : words;
  }

  static bool names_file(std::string_view words) {
    return words.starts_with('@') || words.starts_with('*') ||
           (words.starts_with('+') && !parse_number<double>(split_elements(words)[0]));
  }

  /// Nothing tells a raw file's shape, so bytes that are left over show a wrong one.
  static void require_end(berth::detail::file_reader& file) {
    if (file.peek() == berth::detail::file_reader::end_of_file) return;
    file.refuse({"has more than the ", file.position(), " bytes that were read. Check its shape"});
  }

  /// '@' starts at the beginning.
  static berth::detail::file_reader& open(open_files& files, std::string_view words) {
    const std::string path{words.substr(1)};
    std::unique_ptr<berth::detail::file_reader>& file = files[path];
    if (!file || words.starts_with('@')) file = std::make_unique<berth::detail::file_reader>(path);
    return *file;
  }

  void add(std::string_view words) {
    if (words == "(ignored)") return values_.push_back(std::nullopt);
    if (words.starts_with('&')) refuse({"results get memory of their own. Leave out the '&'"});
    if (names_file(words)) return add_npy(words);
    const berth::tensor_type* const wanted =
        values_.size() < wanted_.size() ? &wanted_[values_.size()].type : nullptr;
    if (wanted != nullptr && wanted->rank() == 0 && parse_number<double>(words)) {
      values_.emplace_back(parse_elements({wanted->element, {}}, words));
      return;
    }
    const array_type type =
        parse_type(berth::detail::trimmed(berth::detail::take_until(words, '=')),
                   wanted != nullptr ? std::optional{wanted->element} : std::nullopt);
    values_.emplace_back(names_file(words) ? read_raw(type, words) : parse_elements(type, words));
  }

  /// '*' takes all that are left.
  void add_npy(std::string_view words) {
    berth::detail::file_reader& file = open(npy_files_, words);
    const auto has_more = [&] { return file.peek() != berth::detail::file_reader::end_of_file; };
    if (file.position() != 0 && !has_more())
      file.refuse({"has no more arrays. Start it again with '@'"});
    do {
      values_.emplace_back(berth::detail::parse_npy(file));
    } while (words.starts_with('*') && has_more());
  }

  berth::io::array read_raw(const array_type& type, std::string_view words) {
    berth::detail::file_reader& file = open(raw_files_, words);
    file.require(berth::detail::checked_byte_count(type.element, type.shape), "its shape");
    berth::io::array values{type.element, type.shape};
    berth::detail::read_npy_elements(file, {type.element, false}, values.bytes());
    return values;
  }

  const char* flag_;
  const std::vector<berth::placed_type>& wanted_;
  std::vector<std::optional<berth::io::array>> values_;
  open_files npy_files_;
  open_files raw_files_;
};

}  // namespace run_module
