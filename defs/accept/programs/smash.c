/* Overflows a buffer far enough to overwrite the canary, but not the return address. */

#include <string.h>

volatile int length = 16 + 2 * sizeof(void *) - 4;

void overflow_buffer(void) {
  char buffer[16];
  memset(buffer, 'x', length);
}

int main(void) {
  overflow_buffer();
  return 0;
}
