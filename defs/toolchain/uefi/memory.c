/* TCC emits calls to these functions to copy and clear structures. They are weak, so a program can override them. */

#include <stddef.h>

#define WEAK __attribute__((weak))

WEAK void *memmove(void *to, const void *from, size_t size) {
  unsigned char *target = to;
  const unsigned char *source = from;
  if (target < source)
    while (size--) *target++ = *source++;
  else
    while (size--) target[size] = source[size];
  return to;
}

WEAK void *memcpy(void *to, const void *from, size_t size) {
  unsigned char *target = to;
  const unsigned char *source = from;
  while (size--) *target++ = *source++;
  return to;
}

WEAK void *memset(void *to, int byte, size_t size) {
  unsigned char *target = to;
  while (size--) *target++ = byte;
  return to;
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
  for (const unsigned char *a = left, *b = right; size--; a++, b++)
    if (*a != *b) return *a - *b;
  return 0;
}
