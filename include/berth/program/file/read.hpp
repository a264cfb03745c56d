// Reads a program from an artifact file.
#pragma once

#include <berth/ir/parse.hpp>
#include <berth/program/file/check.hpp>
#include <berth/program/file/fields.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/target/section_file.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

class program_reader {
public:
  explicit program_reader(file_reader& in) : in_(in), sections_(read_sections(in)) {}

  /// Code that is called in another way than this release's is left out. The IR still serves.
  BERTH_DETAIL_COLD program read() && {
    find_program();
    std::uint64_t version = 0;
    attempt([&] { get(version); });
    if (version > program_version) {
      in_.refuse({"holds a program of version ", version, ", but this berth reads up to ",
                  program_version, ". Update the program, or compile the module with its berth"});
    }
    program code;
    std::uint64_t convention = 0;
    attempt([&] {
      (*this)(convention, code);
      require(version != 0 && rest_.empty(), "its parts do not add up to its size");
      check(code);
    });
    for (kernel& each : code.kernels) {
      if (convention != calling_convention) each.entries.clear();
    }
    return code;
  }

  void operator()(auto&... each) { (get(each), ...); }

private:
  void find_program() {
    int found = 0;
    for (std::size_t at = 0; at < sections_.size(); ++at) {
      const section& each = sections_[at];
      if (each.type == program_section) {
        rest_ = each.bytes;
        ++found;
      } else if (each.type != data_section && (each.flags & section::essential) != 0) {
        refuse_as_newer(in_, at + 1, each.type);
      }
    }
    if (found > 1) refuse_as_damaged(in_, {"it has ", found, " programs"});
    if (found == 1) return;
    in_.refuse(
        {"holds no compiled module. Name a file that compiled_module::save has written, or "
         "read this one with artifact_file::load"});
  }

  void attempt(const auto& reading) const {
    try {
      reading();
    } catch (const error& cause) {
      refuse_as_damaged(in_, {"its program is invalid: ", cause.what()});
    }
  }

  static void require(bool holds, const char* problem) {
    if (!holds) fail(errc::bad_file, {problem});
  }

  std::uint64_t number(std::uint64_t most = ~std::uint64_t{0}) {
    std::uint64_t found = 0;
    for (int shift = 0;; shift += 7) {
      require(!rest_.empty(), "it ends too soon");
      const std::uint64_t byte = take_number(rest_, 1);
      require(shift < 63 || byte <= 1, "a number has more than 64 bits");
      found |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    require(found <= most, "a number is out of its range");
    return found;
  }

  /// Each item takes a byte at least.
  std::size_t count(std::size_t most = ~std::size_t{0}) {
    const std::uint64_t found = number(most);
    require(found <= rest_.size(), "a list is longer than the section");
    return static_cast<std::size_t>(found);
  }

  static std::int64_t with_sign(std::uint64_t bits) {
    return from_bits<std::int64_t>(bits >> 1 ^ (0 - (bits & 1)));
  }

  void get(std::uint64_t& into) { into = number(); }
  void get(std::int64_t& into) { into = with_sign(number()); }
  void get(int& into) { into = static_cast<int>(with_sign(number(0xffff'ffff))); }
  void get(bool& into) { into = number(1) != 0; }
  void get(double& into) { into = from_bits<double>(number()); }
  void get(role& into) { into = static_cast<role>(number(std::uint64_t(role::temporary))); }
  void get(action& into) { into = static_cast<action>(number(std::uint64_t(action::offer))); }
  void get(scalar_type& into) { into = named(scalar_type::float64); }
  void get(ops::operation& into) { into = named(last_operation); }

  void get(std::string& into) {
    const std::size_t length = count();
    into = rest_.substr(0, length);
    rest_.remove_prefix(length);
  }

  template <class T>
  T next() {
    T found{};
    get(found);
    return found;
  }

  template <class Enum>
  Enum named(Enum last) {
    const auto name = next<std::string>();
    if (const std::optional<Enum> found = enumerator_named(name, last)) return *found;
    fail(errc::bad_file, {"it has the unknown type or operation ", excerpt(name)});
  }

  void get(dimension& into) {
    for (std::size_t terms = count(most_terms); terms > 0; --terms) {
      dimension part = next<std::int64_t>();
      for (std::size_t factors = count(most_factors); factors > 0; --factors) {
        part = part * dimension{next<std::string>(), next<std::int64_t>()};
      }
      into = std::move(into) + part;
    }
  }

  void get(ir::function& into) {
    auto name = next<std::string>();
    into = canonical_parser{next<std::string>()}.parse();
    into.name = std::move(name);
    for (ir::parameter& each : into.parameters) {
      get(each.position);
    }
  }

  void get(std::shared_ptr<const io::array>& into) {
    const auto at = static_cast<std::size_t>(number(sections_.size() - 1));
    if (at == 0) return;
    std::shared_ptr<const io::array>& known = arrays_[at];
    if (!known) {
      const auto type = next<scalar_type>();
      auto extents = next<std::vector<std::int64_t>>();
      require(sections_[at].type == data_section &&
                  byte_count(type, extents) == sections_[at].bytes.size(),
              "an array does not fit its section");
      auto made = std::make_shared<io::array>(type, std::move(extents));
      const std::string bytes = std::exchange(sections_[at].bytes, {});
      std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(made->bytes().data()));
      if (type == scalar_type::boolean) normalize_booleans(made->bytes());
      known = std::move(made);
    }
    into = known;
  }

  template <class T>
  void get(std::vector<T>& all) {
    for (std::size_t left = count(); left > 0; --left) {
      get(all.emplace_back());
    }
  }

  template <class Record>
    requires std::is_class_v<Record>
  void get(Record& each) {
    compiled::fields(*this, each);
  }

  const file_reader& in_;
  std::vector<section> sections_;
  std::string_view rest_;
  std::map<std::size_t, std::shared_ptr<const io::array>> arrays_;
};

inline program read_program(file_reader& in) {
  return program_reader{in}.read();
}

}  // namespace berth::detail::compiled
