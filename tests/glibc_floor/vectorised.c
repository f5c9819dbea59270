/* With -O3 -ffast-math, GCC calls libmvec for each of these functions that the headers declare as SIMD. */
#include <math.h>

double values[1024];

int main(void) {
  for (int index = 0; index < 1024; index++) values[index] = exp(values[index]);
  for (int index = 0; index < 1024; index++) values[index] = tanh(values[index]);
}
