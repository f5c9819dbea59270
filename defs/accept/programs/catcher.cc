#include <iostream>
#include <stdexcept>

void throw_exception(int &destructor_count);

int main() {
  int destructor_count = 0;
  try {
    throw_exception(destructor_count);
  } catch (const std::logic_error &error) {
    std::cout << (destructor_count == 1 ? error.what() : "no destructor ran") << std::endl;
  }
}
