// Turns a program into the sections of an artifact file.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/ir/parse.hpp>
#include <berth/program/file/fields.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/target/section_file.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

class program_writer {
public:
  BERTH_DETAIL_COLD std::vector<section> write(const program& code) && {
    (*this)(program_version, calling_convention, code);
    sections_[0] = {program_section, section::essential, std::move(out_)};
    return std::move(sections_);
  }

  void operator()(const auto&... each) { (put(each), ...); }

private:
  /// Seven bits to a byte, the least first. The top bit says that more follow.
  void put(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
      out_.push_back(static_cast<char>(number | 0x80));
    }
    out_.push_back(static_cast<char>(number));
  }

  void put(std::int64_t number) { put(to_bits(number) << 1 ^ to_bits(number >> 63)); }
  void put(int number) { put(std::int64_t{number}); }
  void put(bool flag) { put(std::uint64_t{flag}); }
  void put(double number) { put(to_bits(number)); }
  void put(role each) { put(static_cast<std::uint64_t>(each)); }
  void put(action each) { put(static_cast<std::uint64_t>(each)); }
  void put(scalar_type each) { put(std::string{name_of(each)}); }
  void put(ops::operation each) { put(std::string{name_of(each)}); }
  void put_count(std::size_t count) { put(std::uint64_t{count}); }

  void put(const std::string& words) {
    put_count(words.size());
    out_ += words;
  }

  void put(const dimension& size) {
    bool fits = size.terms().size() <= most_terms;
    put_count(size.terms().size());
    for (const dimension::term& part : size.terms()) {
      fits &= part.unknowns.size() <= most_factors;
      put(part.factor);
      put_count(part.unknowns.size());
      for (const dimension::unknown& each : part.unknowns) {
        (*this)(each.name, each.most);
      }
    }
    if (fits) return;
    fail(errc::invalid_argument,
         {"cannot save the size ", size.to_string(), ": a file holds at most ", most_terms,
          " terms of ", most_factors, " unknowns in one. Use fewer unknowns"});
  }

  void put(const ir::function& code) {
    const std::string words = canonical_text(code);
    try {
      canonical_parser{words}.parse();
    } catch (const error& cause) {
      fail(errc::invalid_argument, {"cannot save the kernel '", code.name,
                                    "', which no reader would take: ", cause.what()});
    }
    (*this)(code.name, words);
    for (const ir::parameter& each : code.parameters) {
      put(each.position);
    }
  }

  /// The number of its section, or 0. Data that several functions use is written once.
  void put(const std::shared_ptr<const io::array>& data) {
    if (!data) return put_count(0);
    const auto [place, is_new] = numbers_.try_emplace(data.get(), sections_.size());
    put_count(place->second);
    if (!is_new) return;
    (*this)(data->type(), data->shape());
    const auto* const first = reinterpret_cast<const char*>(data->bytes().data());
    sections_.push_back({data_section, section::essential, {first, first + data->bytes().size()}});
  }

  template <class T>
  void put(const std::vector<T>& all) {
    put_count(all.size());
    for (const T& each : all) {
      put(each);
    }
  }

  template <class Record>
    requires std::is_class_v<Record>
  void put(const Record& each) {
    compiled::fields(*this, each);
  }

  std::string out_;
  std::vector<section> sections_ = std::vector<section>(1);
  std::map<const io::array*, std::size_t> numbers_;
};

}  // namespace berth::detail::compiled
