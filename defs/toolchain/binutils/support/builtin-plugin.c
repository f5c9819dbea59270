/* A static executable cannot load a plugin. These functions replace libc's dlopen family and resolve
   GCC's LTO plugin to the statically linked copy. */

#include <stddef.h>
#include <string.h>

extern int onload(void *transfer_vector);

void *dlopen(const char *path, int mode) {
  return path && strstr(path, "liblto_plugin") ? (void *)onload : NULL;
}

void *dlsym(void *handle, const char *name) { return strcmp(name, "onload") == 0 ? handle : NULL; }

int dlclose(void *handle) { return 0; }

char *dlerror(void) { return "this program is statically linked, and supports only GCC's LTO plugin"; }
