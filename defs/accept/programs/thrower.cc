#include <stdexcept>

namespace {
struct Guard {
  int &destructor_count;
  ~Guard() { destructor_count++; }
};
}  // namespace

void throw_exception(int &destructor_count) {
  Guard guard{destructor_count};
  throw std::out_of_range("ok");
}
