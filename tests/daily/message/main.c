#include <stdio.h>

/* The profile defines MESSAGE, so the program identifies the toolchain that built it. */
int main(void) { return puts(MESSAGE) < 0; }
