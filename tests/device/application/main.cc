// Prints "ok" if OpenSSL, SQLite, threads and an exception from a distribution's C++ library work.

#include <openssl/evp.h>
#include <sqlite3.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <future>
#include <iostream>

static bool check_digest() {
  unsigned char digest[EVP_MAX_MD_SIZE];
  return EVP_Digest("abc", 3, digest, nullptr, EVP_sha256(), nullptr) && digest[0] == 0xba && digest[31] == 0xad;
}

static bool check_query() {
  sqlite3 *database;
  sqlite3_stmt *statement;
  return sqlite3_open(":memory:", &database) == SQLITE_OK &&
         sqlite3_prepare_v2(database, "SELECT 6 * 7", -1, &statement, nullptr) == SQLITE_OK &&
         sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_int(statement, 0) == 42;
}

static bool check_exception() {
  // The library throws in another thread, and `get` rethrows.
  auto document = std::async(std::launch::async, [] { return YAML::Load("key: [1, 2"); });
  try {
    document.get();
  } catch (const YAML::ParserException &error) {
    return YAML::Load("key: 5")["key"].as<int>() == 5;
  }
  return false;
}

int main() {
  bool has_passed = check_digest() && check_query() && check_exception() && std::filesystem::is_directory(".");
  std::cout << (has_passed ? "ok" : "failed") << std::endl;
  return !has_passed;
}
