/* Prints a line, and powers off the machine. */

#include <efi.h>

/* This pointer is valid only after the firmware has applied the base relocations. */
static const CHAR16 *greeting = L"Hello from UEFI\r\n";

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system) {
  EFI_STATUS status = system->ConOut->OutputString(system->ConOut, greeting);
  system->RuntimeServices->ResetSystem(EfiResetShutdown, status, 0, NULL);
  return status;
}
