// expect: berth: this backend_traits lacks: static memory allocate(device&, std::size_t)
// Specializes the backend trait without one of its functions.
#include <berth/berth.hpp>

struct acme {};

template <>
struct berth::backend_traits<acme> {
  static constexpr std::string_view name = "acme";
  using kind = berth::backend_traits<berth::cpu>::kind;
  struct device {};
  struct memory {};
  struct executable {};

  static std::vector<berth::device_info> enumerate();
  static device open(const berth::device_uri&);
#ifdef BERTH_TEST_CORRECTED
  static memory allocate(device&, std::size_t);
#endif
  static executable load(device&, const berth::artifact&);
  static void dispatch(device&, std::span<const berth::command<acme>>);
};

int main() {
  berth::executor<berth::affinity<0, acme>> ex;
}
