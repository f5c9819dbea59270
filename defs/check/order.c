/* Makes readdir return the entries of every directory in reverse order. */

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct listing {
  struct listing *next;
  DIR *directory;
  struct dirent64 *entries;
  size_t entry_count;
};

static struct listing *listings;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

/* Returns the list link that points to the listing of `directory`, or the terminating null link. */
static struct listing **find_listing(DIR *directory) {
  struct listing **link = &listings;
  while (*link && (*link)->directory != directory) link = &(*link)->next;
  return link;
}

static struct listing *read_listing(DIR *directory) {
  __typeof__(&readdir64) real_readdir64 = REAL(readdir64);
  struct listing *listing = calloc(1, sizeof *listing);
  if (!listing) abort();
  listing->directory = directory;
  size_t capacity = 0;
  for (struct dirent64 *entry; (entry = real_readdir64(directory));) {
    if (listing->entry_count == capacity) {
      capacity = 2 * capacity + 16;
      listing->entries = reallocarray(listing->entries, capacity, sizeof *entry);
      if (!listing->entries) abort();
    }
    memcpy(&listing->entries[listing->entry_count++], entry, entry->d_name + strlen(entry->d_name) + 1 - (char *)entry);
  }
  return listing;
}

static void discard_listing(DIR *directory) {
  pthread_mutex_lock(&lock);
  struct listing **link = find_listing(directory), *listing = *link;
  if (listing) {
    *link = listing->next;
    free(listing->entries);
    free(listing);
  }
  pthread_mutex_unlock(&lock);
}

struct dirent64 *readdir64(DIR *directory) {
  pthread_mutex_lock(&lock);
  struct listing **link = find_listing(directory);
  if (!*link) *link = read_listing(directory);
  struct dirent64 *entry = (*link)->entry_count ? &(*link)->entries[--(*link)->entry_count] : NULL;
  pthread_mutex_unlock(&lock);
  return entry;
}

struct dirent *readdir(DIR *directory) { return (struct dirent *)readdir64(directory); }

void rewinddir(DIR *directory) {
  discard_listing(directory);
  REAL(rewinddir)(directory);
}

int closedir(DIR *directory) {
  discard_listing(directory);
  return REAL(closedir)(directory);
}
