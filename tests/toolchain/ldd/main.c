/* Prints the loaded libraries in load order, excluding the loader and the vDSO. */
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>

static int print_library(struct dl_phdr_info *file, size_t size, void *file_count) {
  if (++*(int *)file_count > 1 && strchr(file->dlpi_name, '/') && !strstr(file->dlpi_name, "/ld"))
    puts(file->dlpi_name);
  return 0;
}

int main(void) {
  int file_count = 0;
  return dl_iterate_phdr(print_library, &file_count);
}
