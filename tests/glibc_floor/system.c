/* Calls the interfaces whose symbols or headers changed after glibc 2.17, and prints the version of the running glibc. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static void test_files(void) {
  int descriptor = open("data.txt", O_CREAT | O_TRUNC | O_RDWR, 0600);
  CHECK(write(descriptor, "12345", 5) == 5);
  struct stat status;
  CHECK(stat("data.txt", &status) == 0 && status.st_size == 5);
  CHECK(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode));
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 5};
  CHECK(fcntl(descriptor, F_SETLK, &lock) == 0);
  CHECK((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR);

  glob_t matches;
  CHECK(glob("data.tx?", 0, NULL, &matches) == 0 && matches.gl_pathc == 1);
  FTS *traversal = fts_open((char *[]){"data.txt", NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  CHECK(fts_read(traversal)->fts_statp->st_size == 5);
}

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int is_ready;

static void *signal_ready(void *result) {
  CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_trylock(&mutex) == 0);
  is_ready = 1;
  CHECK(pthread_cond_signal(&condition) == 0);
  CHECK(pthread_mutex_unlock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
  return result;
}

static void test_threads(void) {
  pthread_t thread;
  struct timespec deadline;
  CHECK(clock_gettime(CLOCK_REALTIME, &deadline) == 0 && pthread_mutex_lock(&mutex) == 0);
  CHECK(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT);
  CHECK(pthread_create(&thread, NULL, signal_ready, &deadline) == 0);
  while (!is_ready) CHECK(pthread_cond_wait(&condition, &mutex) == 0);
  void *result;
  CHECK(pthread_mutex_unlock(&mutex) == 0 && pthread_join(thread, &result) == 0 && result == &deadline);
}

static void exit_with_7(void) { _exit(7); }
static void register_exit_handler(void) { CHECK(atexit(exit_with_7) == 0); }

/* pthread_atfork and atexit are in libc_nonshared.a. */
static void test_handlers(void) {
  CHECK(pthread_atfork(NULL, NULL, register_exit_handler) == 0);
  if (fork() == 0) exit(0);
  int status;
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

static void test_numbers(void) {
  volatile double two = 2;
  CHECK(pow(two, 10) == 1024 && fabs(log(exp(two)) - 2) < 1e-12 && powf(two, 3) == 8);
  CHECK(hypot(3 * two, 4 * two) == 10 && fmod(7, two) == 1 && fpclassify(two) == FP_NORMAL);
  int number;
  CHECK(strtol("0x10", NULL, 0) == 16 && sscanf("42", "%i", &number) == 1 && number == 42);
}

/* Without PIE these variables have copy relocations, and libc writes to them under the names of their aliases. */
static void test_variables(void) {
  CHECK(clearenv() == 0 && setenv("TZ", "ABC-2", 1) == 0);
  CHECK(environ && strcmp(environ[0], "TZ=ABC-2") == 0);
  tzset();
  CHECK(strcmp(tzname[0], "ABC") == 0 && timezone == -7200);
  CHECK(strlen(program_invocation_short_name) > 0);
  volatile double argument = -0.5;
  CHECK(lgamma(argument) > 0 && signgam == -1);
}

int main(void) {
  test_files();
  test_threads();
  test_handlers();
  test_numbers();
  test_variables();
  CHECK(dlsym(RTLD_DEFAULT, "printf") != NULL);
  puts(gnu_get_libc_version());
}
