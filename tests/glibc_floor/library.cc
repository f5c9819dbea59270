// Uses the parts of libstdc++ that prefer functions newer than glibc 2.17, and prints the version of the running glibc.
#include <gnu/libc-version.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <random>
#include <shared_mutex>
#include <stdexcept>
#include <thread>

#include "check.h"

using namespace std::chrono_literals;
namespace fs = std::filesystem;

// libstdc++ would use copy_file_range.
static void test_filesystem() {
  fs::remove_all("tree");
  fs::create_directories("tree/nested");
  std::ofstream("tree/original") << 12345;
  fs::copy_file("tree/original", "tree/nested/copy");
  CHECK(fs::file_size("tree/nested/copy") == 5);
  CHECK(std::distance(fs::recursive_directory_iterator("tree"), {}) == 3);
  std::error_code error;
  try {
    CHECK(fs::file_size("tree/missing") == 0);
  } catch (const fs::filesystem_error &exception) {
    error = exception.code();
  }
  CHECK(error == std::errc::no_such_file_or_directory);
}

// libstdc++ would use pthread_cond_clockwait, pthread_mutex_clocklock and pthread_rwlock_clockrdlock.
static void test_timed_waits() {
  std::mutex mutex;
  std::condition_variable condition;
  std::unique_lock lock(mutex);
  bool is_ready = false;
  CHECK(!condition.wait_for(lock, 1ms, [&] { return is_ready; }));
  std::thread notifier([&] {
    std::lock_guard guard(mutex);
    is_ready = true;
    condition.notify_one();
  });
  CHECK(condition.wait_for(lock, 60s, [&] { return is_ready; }));
  notifier.join();

  std::timed_mutex timed_mutex;
  std::shared_timed_mutex shared_mutex;
  std::scoped_lock both(timed_mutex, shared_mutex);
  auto try_either = [&] { return timed_mutex.try_lock_for(1ms) || shared_mutex.try_lock_shared_for(1ms); };
  CHECK(!std::async(std::launch::async, try_either).get());
}

static std::atomic<int> destructor_count;
struct Counted {
  ~Counted() { ++destructor_count; }
};

// libstdc++ would use __cxa_thread_atexit_impl.
static void test_thread_local_destructor() {
  std::thread([] { thread_local Counted counted; }).join();
  CHECK(destructor_count == 1);
}

// libgcc would use _dl_find_object.
static void test_exception_across_threads() {
  std::string message;
  try {
    std::async(std::launch::async, [] { throw std::runtime_error("thrown"); }).get();
  } catch (const std::runtime_error &exception) {
    message = exception.what();
  }
  CHECK(message == "thrown");
}

// libstdc++ would use getentropy, arc4random, strfromf128 and __isoc23_strtol.
static void test_numbers() {
  std::random_device device;
  CHECK(device() != device() || device() != device());
  char text[32] = {};
  std::to_chars(text, text + sizeof text - 1, 1.5L);
  CHECK(std::stod(text) == 1.5 && std::stoi("17") == 17);
  CHECK(std::pow(std::stod("2"), 10) == 1024 && std::isinf(std::log(std::stod("0"))));
}

int main() {
  test_filesystem();
  test_timed_waits();
  test_thread_local_destructor();
  test_exception_across_threads();
  test_numbers();
  std::cout << gnu_get_libc_version() << '\n';
}
