// An exception crosses from one thread to another.
#include <future>
#include <iostream>
#include <stdexcept>

int main() {
  std::promise<void> promise;
  std::thread([&] {
    try {
      throw std::runtime_error("ok");
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
  }).join();
  try {
    promise.get_future().get();
  } catch (const std::runtime_error &error) {
    std::cout << error.what() << std::endl;
  }
}
