/* The core of UEFI 2: the console, and boot and run-time services, under the specification's names.
   A service that is declared as `VOID *` needs types that this file lacks; cast it to call it. */

#ifndef EFI_H
#define EFI_H

#include <stdint.h>

/* The compiler's one calling convention is the firmware's. */
#define EFIAPI

typedef void VOID;
typedef uint8_t BOOLEAN, UINT8;
typedef uint16_t UINT16, CHAR16;
typedef uint32_t UINT32;
typedef uint64_t UINT64, UINTN, EFI_STATUS, EFI_TPL, EFI_PHYSICAL_ADDRESS, EFI_VIRTUAL_ADDRESS;
typedef char CHAR8;
typedef int8_t INT8;
typedef int16_t INT16;
typedef int32_t INT32;
typedef int64_t INT64, INTN;
typedef VOID *EFI_HANDLE, *EFI_EVENT;

#define TRUE 1
#define FALSE 0

#define EFI_SUCCESS 0
#define EFI_ERROR(status) ((INTN)(status) < 0)
#define EFI_ERROR_CODE(number) (1ULL << 63 | (number))
#define EFI_LOAD_ERROR EFI_ERROR_CODE(1)
#define EFI_INVALID_PARAMETER EFI_ERROR_CODE(2)
#define EFI_UNSUPPORTED EFI_ERROR_CODE(3)
#define EFI_BUFFER_TOO_SMALL EFI_ERROR_CODE(5)
#define EFI_NOT_READY EFI_ERROR_CODE(6)
#define EFI_DEVICE_ERROR EFI_ERROR_CODE(7)
#define EFI_OUT_OF_RESOURCES EFI_ERROR_CODE(9)
#define EFI_NOT_FOUND EFI_ERROR_CODE(14)

typedef struct {
  UINT32 Data1;
  UINT16 Data2, Data3;
  UINT8 Data4[8];
} EFI_GUID;

typedef struct {
  UINT64 Signature;
  UINT32 Revision, HeaderSize, CRC32, Reserved;
} EFI_TABLE_HEADER;

typedef struct {
  UINT16 ScanCode;
  CHAR16 UnicodeChar;
} EFI_INPUT_KEY;

typedef struct EFI_SIMPLE_TEXT_INPUT_PROTOCOL EFI_SIMPLE_TEXT_INPUT_PROTOCOL;
struct EFI_SIMPLE_TEXT_INPUT_PROTOCOL {
  EFI_STATUS (*Reset)(EFI_SIMPLE_TEXT_INPUT_PROTOCOL *self, BOOLEAN verify);
  EFI_STATUS (*ReadKeyStroke)(EFI_SIMPLE_TEXT_INPUT_PROTOCOL *self, EFI_INPUT_KEY *key);
  EFI_EVENT WaitForKey;
};

typedef struct {
  INT32 MaxMode, Mode, Attribute, CursorColumn, CursorRow;
  BOOLEAN CursorVisible;
} SIMPLE_TEXT_OUTPUT_MODE;

typedef struct EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL;
struct EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL {
  EFI_STATUS (*Reset)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, BOOLEAN verify);
  EFI_STATUS (*OutputString)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, const CHAR16 *text);
  EFI_STATUS (*TestString)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, const CHAR16 *text);
  EFI_STATUS (*QueryMode)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, UINTN mode, UINTN *columns, UINTN *rows);
  EFI_STATUS (*SetMode)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, UINTN mode);
  EFI_STATUS (*SetAttribute)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, UINTN colours);
  EFI_STATUS (*ClearScreen)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self);
  EFI_STATUS (*SetCursorPosition)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, UINTN column, UINTN row);
  EFI_STATUS (*EnableCursor)(EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *self, BOOLEAN visible);
  SIMPLE_TEXT_OUTPUT_MODE *Mode;
};

typedef enum { AllocateAnyPages, AllocateMaxAddress, AllocateAddress } EFI_ALLOCATE_TYPE;

typedef enum {
  EfiReservedMemoryType,
  EfiLoaderCode,
  EfiLoaderData,
  EfiBootServicesCode,
  EfiBootServicesData,
  EfiRuntimeServicesCode,
  EfiRuntimeServicesData,
  EfiConventionalMemory,
  EfiUnusableMemory,
  EfiACPIReclaimMemory,
  EfiACPIMemoryNVS,
  EfiMemoryMappedIO,
  EfiMemoryMappedIOPortSpace,
  EfiPalCode,
  EfiPersistentMemory,
} EFI_MEMORY_TYPE;

typedef struct {
  UINT32 Type;
  EFI_PHYSICAL_ADDRESS PhysicalStart;
  EFI_VIRTUAL_ADDRESS VirtualStart;
  UINT64 NumberOfPages, Attribute;
} EFI_MEMORY_DESCRIPTOR;

typedef struct {
  EFI_TABLE_HEADER Hdr;
  EFI_TPL (*RaiseTPL)(EFI_TPL level);
  VOID (*RestoreTPL)(EFI_TPL level);
  EFI_STATUS (*AllocatePages)(EFI_ALLOCATE_TYPE how, EFI_MEMORY_TYPE type, UINTN pages, EFI_PHYSICAL_ADDRESS *address);
  EFI_STATUS (*FreePages)(EFI_PHYSICAL_ADDRESS address, UINTN pages);
  EFI_STATUS (*GetMemoryMap)(UINTN *size, EFI_MEMORY_DESCRIPTOR *map, UINTN *key, UINTN *stride, UINT32 *version);
  EFI_STATUS (*AllocatePool)(EFI_MEMORY_TYPE type, UINTN size, VOID **memory);
  EFI_STATUS (*FreePool)(VOID *memory);
  VOID *CreateEvent, *SetTimer;
  EFI_STATUS (*WaitForEvent)(UINTN count, EFI_EVENT *events, UINTN *index);
  VOID *SignalEvent, *CloseEvent, *CheckEvent;
  VOID *InstallProtocolInterface, *ReinstallProtocolInterface, *UninstallProtocolInterface;
  EFI_STATUS (*HandleProtocol)(EFI_HANDLE handle, const EFI_GUID *protocol, VOID **interface);
  VOID *Reserved, *RegisterProtocolNotify, *LocateHandle, *LocateDevicePath, *InstallConfigurationTable;
  VOID *LoadImage, *StartImage;
  EFI_STATUS (*Exit)(EFI_HANDLE image, EFI_STATUS status, UINTN size, CHAR16 *data);
  VOID *UnloadImage;
  EFI_STATUS (*ExitBootServices)(EFI_HANDLE image, UINTN map_key);
  VOID *GetNextMonotonicCount;
  EFI_STATUS (*Stall)(UINTN microseconds);
  EFI_STATUS (*SetWatchdogTimer)(UINTN seconds, UINT64 code, UINTN size, CHAR16 *data);
  VOID *ConnectController, *DisconnectController, *OpenProtocol, *CloseProtocol, *OpenProtocolInformation;
  VOID *ProtocolsPerHandle, *LocateHandleBuffer;
  EFI_STATUS (*LocateProtocol)(const EFI_GUID *protocol, VOID *registration, VOID **interface);
  VOID *InstallMultipleProtocolInterfaces, *UninstallMultipleProtocolInterfaces;
  EFI_STATUS (*CalculateCrc32)(const VOID *data, UINTN size, UINT32 *crc);
  VOID (*CopyMem)(VOID *to, const VOID *from, UINTN size);
  VOID (*SetMem)(VOID *to, UINTN size, UINT8 byte);
  VOID *CreateEventEx;
} EFI_BOOT_SERVICES;

typedef enum { EfiResetCold, EfiResetWarm, EfiResetShutdown, EfiResetPlatformSpecific } EFI_RESET_TYPE;

typedef struct {
  EFI_TABLE_HEADER Hdr;
  VOID *GetTime, *SetTime, *GetWakeupTime, *SetWakeupTime, *SetVirtualAddressMap, *ConvertPointer;
  EFI_STATUS (*GetVariable)(const CHAR16 *name, const EFI_GUID *vendor, UINT32 *attributes, UINTN *size, VOID *data);
  EFI_STATUS (*GetNextVariableName)(UINTN *size, CHAR16 *name, EFI_GUID *vendor);
  EFI_STATUS (*SetVariable)(const CHAR16 *name, const EFI_GUID *vendor, UINT32 attributes, UINTN size, const VOID *data);
  VOID *GetNextHighMonotonicCount;
  VOID (*ResetSystem)(EFI_RESET_TYPE type, EFI_STATUS status, UINTN size, VOID *data);
  VOID *UpdateCapsule, *QueryCapsuleCapabilities, *QueryVariableInfo;
} EFI_RUNTIME_SERVICES;

typedef struct {
  EFI_GUID VendorGuid;
  VOID *VendorTable;
} EFI_CONFIGURATION_TABLE;

typedef struct {
  EFI_TABLE_HEADER Hdr;
  CHAR16 *FirmwareVendor;
  UINT32 FirmwareRevision;
  EFI_HANDLE ConsoleInHandle;
  EFI_SIMPLE_TEXT_INPUT_PROTOCOL *ConIn;
  EFI_HANDLE ConsoleOutHandle;
  EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *ConOut;
  EFI_HANDLE StandardErrorHandle;
  EFI_SIMPLE_TEXT_OUTPUT_PROTOCOL *StdErr;
  EFI_RUNTIME_SERVICES *RuntimeServices;
  EFI_BOOT_SERVICES *BootServices;
  UINTN NumberOfTableEntries;
  EFI_CONFIGURATION_TABLE *ConfigurationTable;
} EFI_SYSTEM_TABLE;

#endif
