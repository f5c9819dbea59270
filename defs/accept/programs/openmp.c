#include <stdio.h>

int main(void) {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads++;
  puts(threads == 3 ? "ok" : "failed");
}
