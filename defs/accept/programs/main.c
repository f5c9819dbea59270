#include <limits.h>
#include <stdio.h>
#include <string.h>

#ifdef __linux__
/* sys/socket.h includes kernel headers. PATH_MAX is undefined if the compiler was built without libc's headers. */
#include <sys/socket.h>
#define SIZE PATH_MAX
#else
#define SIZE 16
#endif

int twice(int);

int main(void) {
  char text[SIZE];
  strcpy(text, twice(21) == 42 ? "ok" : "failed");
  return puts(text) < 0;
}
