#include <atomic>
#include <cstdio>
#include <future>
#include <stdexcept>

thread_local int thread_value = 1;
std::atomic<long long> shared{1LL << 40};
std::atomic<int> words[2];
// Some CPUs implement sub-word atomics with operations on the containing word.
std::atomic<signed char> bytes[2];
std::atomic<short> halfwords[2];
std::atomic_flag flags[2] = {ATOMIC_FLAG_INIT, ATOMIC_FLAG_INIT};

template <class Number> bool check_atomic_pair(std::atomic<Number> *pair) {
  Number expected = 4;
  return pair[0].exchange(-5) == 0 && !pair[1].compare_exchange_strong(expected, 6) &&
         pair[1].compare_exchange_strong(expected, 7) && ++pair[1] == 8 && pair[0] == -5;
}

bool check_atomics() {
  return check_atomic_pair(bytes) && check_atomic_pair(halfwords) && check_atomic_pair(words) &&
         !flags[1].test_and_set() && flags[1].test_and_set() && !flags[0].test_and_set();
}

int main() {
  auto future = std::async(std::launch::async, [] {
    shared += ++thread_value;
    throw std::runtime_error("ok");
  });
  try {
    future.get();
  } catch (const std::exception &error) {
    std::puts(thread_value == 1 && shared == (1LL << 40) + 2 && check_atomics() ? error.what() : "failed");
  }
}
