#include <png.h>
#include <stdio.h>
#include <zlib.h>

int main(int argc, char **argv) {
  printf("%s %s", zlibVersion(), png_get_libpng_ver(NULL));
  for (int i = 1; i < argc; i++) printf(" [%s]", argv[i]);
  return argc - 1;
}
