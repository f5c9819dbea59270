/* Tests the operations that small CPUs implement in libgcc, and floating-point arguments and results of libc calls. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
  if (!(condition)) return printf("assertion failed: %s\n", #condition), 1

volatile long long dividend = -81985529216486895, divisor = 1000003;
volatile double half = 0.5;
volatile float third = 1.0f / 3;
volatile long double tenth = 0.1L;

int main(void) {
  EXPECT(dividend / divisor == -81985283260 && dividend % divisor == -637115);
  EXPECT((unsigned long long)dividend / divisor == 18364703450382);
  /* The x87 rounds to double precision only on a store. */
  volatile double rounded = dividend;
  EXPECT(rounded == -81985529216486896.0 && (long long)(half * 0x1p60) == 1LL << 59);
  EXPECT(fabsf(third * 3 - 1) < 1e-6f);
  EXPECT(tenth * 10 > 0.999L && tenth / 3 < 0.034L);
  EXPECT(pow(half, 3) == 0.125 && ldexp(half, 4) == 8 && fabs(sin(half) - 0.479425538604203) < 1e-15);
#ifdef __SIZEOF_INT128__
  EXPECT((__int128)dividend * dividend / dividend == dividend && (__int128)dividend * dividend % divisor == 637115LL * 637115 % 1000003);
#endif
  return printf("o%c\n", abs((int)(half * -4)) == 2 ? 'k' : '?') < 0;
}
