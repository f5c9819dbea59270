// Linked into the compilers. Their heaps grow by hundreds of megabytes in increments of a few pages,
// so without this tuning page faults dominate their system time.

#include <malloc.h>
#include <sys/mman.h>

// GCC's garbage collector allocates chunks of exactly one huge page.
constexpr size_t HUGE_PAGE_SIZE = 2 << 20;

extern "C" void *__real_mmap(void *, size_t, int, int, int, off_t);

extern "C" void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  void *mapped = __real_mmap(address, size, protection, flags, fd, offset);
  if (mapped != MAP_FAILED && size >= HUGE_PAGE_SIZE && (flags & MAP_ANONYMOUS) && !address)
    madvise(mapped, size, MADV_HUGEPAGE);
  return mapped;
}

// Each compiler pass reallocates what the previous one freed, so stop malloc from returning memory to the kernel.
__attribute__((constructor)) static void configure_malloc() {
  mallopt(M_TOP_PAD, HUGE_PAGE_SIZE);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
}
