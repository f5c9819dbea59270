/* Tests calls between TCC's code and a libc compiled by GCC. Avoids TLS, which TCC does not support. */

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define EXPECT(condition) \
  if (!(condition)) return printf("assertion failed: %s\n", #condition), 1

static char text[64];
static jmp_buf jump_buffer;
static int is_constructed;

__attribute__((constructor)) static void construct(void) { is_constructed = 1; }

static void format_text(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
}

static int compare_integers(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void *run_worker(void *number) { return (char *)number + 1; }

static void print_ok(void) { fputs("ok\n", stdout); }

int main(void) {
  EXPECT(is_constructed);
  format_text("%d %lld %.2f %.2Lf %s", -1, 1LL << 40, 0.5, 1.25L, "end");
  EXPECT(strcmp(text, "-1 1099511627776 0.50 1.25 end") == 0);

  int numbers[] = {3, 1, 2};
  qsort(numbers, 3, sizeof *numbers, compare_integers);
  EXPECT(numbers[0] == 1 && numbers[2] == 3);
  lldiv_t divided = lldiv(45, 7);
  EXPECT(divided.quot == 6 && divided.rem == 3);

  struct stat file;
  EXPECT(stat("/", &file) == 0 && S_ISDIR(file.st_mode) && stat("missing", &file) < 0 && errno == ENOENT);
  if (!setjmp(jump_buffer)) longjmp(jump_buffer, 1);

  pthread_t thread;
  void *result;
  EXPECT(pthread_create(&thread, NULL, run_worker, text) == 0 && pthread_join(thread, &result) == 0 && result == text + 1);
  return atexit(print_ok);
}
