/* Tests the compiler's runtime, its linker and efi.h under real firmware. */

#include <efi.h>
#include <float.h>
#include <stdarg.h>

#define WIDE(text) L##text
#define WIDEN(text) WIDE(text)
#define EXPECT(condition) \
  if (!(condition)) return L"assertion failed: " WIDEN(#condition)

int twice(int);
int memcmp(const void *, const void *, size_t);

/* Pointers on more than one page, so that the relocations span several blocks. */
static int numbers[3000] = {[2999] = 7}, zeros[3000];
static struct {
  int *first;
  char gap[5000];
  int (*function)(int);
  int *last;
} table = {numbers, "gap", twice, &numbers[2999]};

volatile UINT64 large_value = 0xfedcba9876543210;
volatile long double tenth = 0.1L;

static double sum(int count, ...) {
  va_list arguments;
  double total = 0;
  va_start(arguments, count);
  while (count--) total += va_arg(arguments, int) * 100, total += va_arg(arguments, double);
  va_end(arguments);
  return total;
}

static const CHAR16 *check_language_features(void) {
  EXPECT(table.first == numbers && *table.last == 7 && table.function(21) == 42 && zeros[2999] == 0);
  /* A frame of more than a page, and a copy of a structure. */
  typeof(table) copy = table, cleared = {0};
  EXPECT(memcmp(&copy, &table, sizeof copy) == 0 && cleared.gap[4999] == 0 && !cleared.last);
  char variable[twice(3000)];
  variable[0] = variable[5999] = 1;
  EXPECT(sizeof variable == 6000 && copy.last == table.last);
  EXPECT(sum(5, 1, 0.5, 2, 0.25, 3, 1.0, 4, 2.0, 5, 4.0) == 1507.75);
  EXPECT((UINT64)(double)large_value == 0xfedcba9876543000 && large_value / 1000003 == 18364703450382);
  EXPECT(tenth * 10 == 1 && sizeof tenth == 8 && LDBL_MANT_DIG == 53);
  return NULL;
}

static const CHAR16 *check_firmware_services(EFI_SYSTEM_TABLE *system) {
  EFI_BOOT_SERVICES *boot = system->BootServices;
  EFI_RUNTIME_SERVICES *runtime = system->RuntimeServices;
  EXPECT(system->Hdr.HeaderSize == sizeof *system && boot->Hdr.HeaderSize == sizeof *boot);
  EXPECT(runtime->Hdr.HeaderSize == sizeof *runtime);
  UINT32 number = 0;
  EXPECT(boot->CalculateCrc32("123456789", 9, &number) == EFI_SUCCESS && number == 0xcbf43926);

  /* On x86-64, the fifth argument goes on the stack. */
  UINTN size = 0, key, stride;
  VOID *map;
  EXPECT(boot->GetMemoryMap(&size, NULL, &key, &stride, &number) == EFI_BUFFER_TOO_SMALL);
  EXPECT(boot->AllocatePool(EfiLoaderData, size *= 2, &map) == EFI_SUCCESS);
  EXPECT(boot->GetMemoryMap(&size, map, &key, &stride, &number) == EFI_SUCCESS && number == 1);
  EXPECT(stride >= sizeof(EFI_MEMORY_DESCRIPTOR) && boot->FreePool(map) == EFI_SUCCESS);

  EFI_GUID vendor = {0x74637374, 0x6f72, 0x4565, {0x80, 1, 2, 3, 4, 5, 6, 7}};
  const UINT32 boot_service_access = 2;
  char text[4];
  EXPECT(runtime->SetVariable(L"Test", &vendor, boot_service_access, size = 4, "abc") == EFI_SUCCESS);
  EXPECT(runtime->GetVariable(L"Test", &vendor, NULL, &size, text) == EFI_SUCCESS && memcmp(text, "abc", 4) == 0);
  EXPECT(boot->LocateProtocol(&vendor, NULL, &map) == EFI_NOT_FOUND);

#ifdef __aarch64__
  /* A fixed address: the first identification register of the serial port of QEMU's `virt`. */
  EXPECT(*(volatile UINT32 *)0x9000fe0 == 0x11);
#endif
  return NULL;
}

EFI_STATUS start(EFI_HANDLE image, EFI_SYSTEM_TABLE *system) {
  system->ConOut->OutputString(system->ConOut, check_language_features() ?: check_firmware_services(system) ?: L"ok");
  system->ConOut->OutputString(system->ConOut, L"\r\n");
  system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
  return EFI_SUCCESS;
}
