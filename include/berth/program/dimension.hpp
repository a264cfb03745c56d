// A size that may depend on named unknowns.
#pragma once

#include <berth/core/error.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace berth {

/// A whole number, a named unknown with a bound, or sums and products of those. Equal ones compare
/// equal however they were written.
class dimension {
public:
  /// A size from 0 to `most` that each call's arguments give.
  struct unknown {
    std::string name;
    std::int64_t most = 0;

    friend auto operator<=>(const unknown&, const unknown&) = default;
  };

  /// `factor` times the product of the unknowns, which are sorted.
  struct term {
    std::vector<unknown> unknowns;
    std::int64_t factor = 0;

    friend bool operator==(const term&, const term&) = default;
  };

  dimension() = default;

  template <std::integral Integer>
  dimension(Integer size) {
    add({{}, static_cast<std::int64_t>(size)});
  }

  dimension(std::string name, std::int64_t most) {
    if (name.empty() || most < 0) {
      detail::fail(errc::invalid_argument, {"the dimension '", name, "' with the bound ", most,
                                            " needs a name, and a bound of at least 0"});
    }
    add({{{std::move(name), most}}, 1});
  }

  /// Sorted by their unknowns. None has the factor 0.
  [[nodiscard]] const std::vector<term>& terms() const { return terms_; }

  [[nodiscard]] bool is_fixed() const { return terms_.empty() || terms_.back().unknowns.empty(); }

  /// The unknown, if it is just that, or else null.
  [[nodiscard]] const unknown* as_unknown() const {
    const bool is_one = terms_.size() == 1 && terms_[0].factor == 1;
    return is_one && terms_[0].unknowns.size() == 1 ? terms_[0].unknowns.data() : nullptr;
  }

  /// Its value where each unknown is `value_of(unknown)`.
  template <std::invocable<const unknown&> ValueOf>
  [[nodiscard]] std::int64_t evaluate(const ValueOf& value_of) const {
    std::int64_t total = 0;
    for (const term& each : terms_) {
      total = sum(total, value_of_term(each, value_of));
    }
    return total;
  }

  /// It is never greater than this. For a fixed one, it is the value.
  [[nodiscard]] std::int64_t most() const {
    std::int64_t total = 0;
    for (const term& each : terms_) {
      if (each.factor < 0 && !each.unknowns.empty()) continue;
      total = sum(total, value_of_term(each, [](const unknown& size) { return size.most; }));
    }
    return total;
  }

  /// Such as "4", "n" or "2*b*n+1".
  [[nodiscard]] std::string to_string() const {
    std::string out;
    for (auto each = terms_.rbegin(); each != terms_.rend(); ++each) {
      std::string part;
      if (each->factor != 1 || each->unknowns.empty()) part = detail::text({each->factor});
      for (const unknown& size : each->unknowns) {
        detail::append_listed(part, {size.name}, "*");
      }
      detail::append_listed(out, {part}, each->factor < 0 ? "" : "+");
    }
    return out.empty() ? "0" : out;
  }

  friend bool operator==(const dimension&, const dimension&) = default;

  friend dimension operator+(dimension a, const dimension& b) {
    for (const term& each : b.terms_) {
      a.add(each);
    }
    return a;
  }

  friend dimension operator*(const dimension& a, const dimension& b) {
    dimension made;
    for (const term& left : a.terms_) {
      for (const term& right : b.terms_) {
        term both{left.unknowns, product(left.factor, right.factor)};
        both.unknowns.insert(both.unknowns.end(), right.unknowns.begin(), right.unknowns.end());
        std::sort(both.unknowns.begin(), both.unknowns.end());
        made.add(std::move(both));
      }
    }
    return made;
  }

  friend dimension operator-(const dimension& a, const dimension& b) { return a + b * -1; }

private:
  [[noreturn]] static void fail_overflow() {
    detail::fail(errc::invalid_argument,
                 {"a dimension passes 2^63 - 1. Give smaller sizes, or smaller bounds"});
  }

  static std::int64_t sum(std::int64_t a, std::int64_t b) {
    if (__builtin_add_overflow(a, b, &a)) fail_overflow();
    return a;
  }

  static std::int64_t product(std::int64_t a, std::int64_t b) {
    if (__builtin_mul_overflow(a, b, &a)) fail_overflow();
    return a;
  }

  template <class ValueOf>
  static std::int64_t value_of_term(const term& part, const ValueOf& value_of) {
    std::int64_t value = part.factor;
    for (const unknown& size : part.unknowns) {
      value = product(value, value_of(size));
    }
    return value;
  }

  void add(term more) {
    const auto is_before = [&more](const term& each) { return each.unknowns < more.unknowns; };
    auto place = std::partition_point(terms_.begin(), terms_.end(), is_before);
    if (place == terms_.end() || place->unknowns != more.unknowns) {
      place = terms_.insert(place, std::move(more));
    } else {
      place->factor = sum(place->factor, more.factor);
    }
    if (place->factor == 0) terms_.erase(place);
  }

  std::vector<term> terms_;
};

}  // namespace berth
