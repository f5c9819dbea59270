/* Installed as ROOT/bin/TRIPLE-TOOL. Executes an LLVM program with the dynamic loader and libraries in
   ROOT/libexec/llvm. Clang also gets the configuration file ROOT/etc/clang/TRIPLE.cfg. */

#define _GNU_SOURCE
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Maps each tool name to the executable that implements it. */
static const char *const programs[][2] = {
    {"clang", "clang"},     {"clang++", "clang"},        {"ld.lld", "lld"},          {"ar", "llvm-ar"},
    {"ranlib", "llvm-ar"},  {"nm", "llvm-nm"},           {"objcopy", "llvm-objcopy"}, {"strip", "llvm-objcopy"},
    {"size", "llvm-size"},  {"readelf", "llvm-readobj"}, {"strings", "llvm-strings"},
};

static char *text(const char *format, ...) {
  char *formatted;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&formatted, format, arguments) < 0) err(1, "out of memory");
  va_end(arguments);
  return formatted;
}

/* Truncates `string` at the last `separator`, and returns the suffix after it. */
static char *cut(char *string, char separator) {
  char *position = strrchr(string, separator);
  if (!position) errx(1, "this program must be ROOT/bin/TRIPLE-TOOL; link to it rather than copy it");
  *position = 0;
  return position + 1;
}

static int asks_for_dynamic(char **arguments) {
  for (; *arguments; arguments++)
    for (const char *const *option = (const char *const[]){"-shared", "-pie", "-static-pie", "-r", NULL}; *option; option++)
      if (strcmp(*arguments, *option) == 0) return 1;
  return 0;
}

int main(int argument_count, char **arguments) {
  char *self = realpath("/proc/self/exe", NULL);
  if (!self) err(1, "/proc/self/exe");
  char *root = text("%s", self), *triple = cut(root, '/'), *tool = cut(triple, '-');
  cut(root, '/');
  const char *program = NULL;
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
    if (strcmp(tool, programs[i][0]) == 0) program = programs[i][1];
  if (!program) errx(1, "there is no tool `%s`", tool);

  /* Clang re-executes argv[0], so it needs a path. The other programs only parse the name. */
  int is_clang = strcmp(program, "clang") == 0;
  char **command = calloc(argument_count + 16, sizeof *command), **end = command;
  if (!command) err(1, "out of memory");
  *end++ = text("%s/libexec/llvm/ld-linux-x86-64.so.2", root);
  *end++ = "--inhibit-cache";
  /* $ORIGIN instead of the directory's path, which the loader would split at colons. */
  *end++ = "--library-path";
  *end++ = "$ORIGIN";
  *end++ = "--argv0";
  *end++ = is_clang ? self : tool;
  *end++ = text("%s/libexec/llvm/%s", root, program);

  if (is_clang && !(argument_count > 1 && strncmp(arguments[1], "-cc1", 4) == 0)) {
    /* Otherwise Clang would locate itself by /proc/self/exe, which is the loader. */
    *end++ = "-no-canonical-prefixes";
    *end++ = "--no-default-config";
    *end++ = text("--config=%s/etc/clang/%s.cfg", root, triple);
    char *static_config = text("%s/etc/clang/%s.static.cfg", root, triple);
    if (access(static_config, F_OK) == 0 && !asks_for_dynamic(arguments)) *end++ = text("--config=%s", static_config);
  }
  for (int i = 1; i < argument_count; i++) *end++ = arguments[i];
  execv(command[0], command);
  err(1, "%s", command[0]);
}
