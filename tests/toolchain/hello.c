/* Uses libc, libm, libatomic and, with -fopenmp, libgomp. */
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

_Atomic struct words { char text[40]; } shared;

int main(int argc, char **argv) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int i = 0; i < 4; i++) sum += cbrt(8.0 * argc);
  shared = (struct words){"ok"};
  struct words copy = shared;
  assert(PATH_MAX > 0);
  puts(sum == 8 ? copy.text : "wrong sum");
}
