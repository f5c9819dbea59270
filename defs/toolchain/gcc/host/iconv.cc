// Implements iconv for -finput-charset and -fexec-charset by running the host's iconv program. Static
// glibc would dlopen the host's gconv modules, and with them a different version of libc.

#include <errno.h>
#include <iconv.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <string>

namespace {
struct Converter {
  std::string from, to;
  // GCC repeats a conversion after E2BIG, and converts the same escape sequences many times.
  std::map<std::string, std::string> cache;

  const std::string *convert(const std::string &text) {
    if (!cache.count(text)) run(text);
    return cache.count(text) ? &cache[text] : nullptr;
  }

  void run(const std::string &text) {
    int in = memfd_create("in", MFD_CLOEXEC), out = memfd_create("out", MFD_CLOEXEC), status = 1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, 0);
    posix_spawn_file_actions_adddup2(&actions, out, 1);
    const char *arguments[] = {"iconv", "-f", from.c_str(), "-t", to.c_str(), nullptr};
    pid_t child;
    if (pwrite(in, text.data(), text.size(), 0) == ssize_t(text.size()) &&
        posix_spawnp(&child, "iconv", &actions, nullptr, const_cast<char **>(arguments), environ) == 0 &&
        waitpid(child, &status, 0) == child && status == 0) {
      std::string result(lseek(out, 0, SEEK_END), 0);
      if (pread(out, &result[0], result.size(), 0) == ssize_t(result.size())) cache[text] = result;
    }
    posix_spawn_file_actions_destroy(&actions);
    close(in);
    close(out);
  }
};
}  // namespace

iconv_t iconv_open(const char *to, const char *from) {
  auto converter = new Converter{from, to, {}};
  if (converter->convert("")) return converter;
  delete converter;
  errno = EINVAL;
  return iconv_t(-1);
}

size_t iconv(iconv_t converter, char **in, size_t *in_left, char **out, size_t *out_left) {
  if (!in || !*in) return 0;
  const std::string *result = static_cast<Converter *>(converter)->convert(std::string(*in, *in_left));
  if (!result || result->size() > *out_left) {
    errno = result ? E2BIG : EILSEQ;
    return -1;
  }
  *out = static_cast<char *>(mempcpy(*out, result->data(), result->size()));
  *out_left -= result->size();
  *in += *in_left;
  *in_left = 0;
  return 0;
}

int iconv_close(iconv_t converter) {
  delete static_cast<Converter *>(converter);
  return 0;
}
