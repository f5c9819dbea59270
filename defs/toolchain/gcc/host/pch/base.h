/* Enable every optional standard header in system.h. */
#define INCLUDE_ALGORITHM
#define INCLUDE_ARRAY
#define INCLUDE_DEQUE
#define INCLUDE_FUNCTIONAL
#define INCLUDE_LIST
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_SET
#define INCLUDE_STRING
#define INCLUDE_VECTOR
#include "config.h"
#include "system.h"
#include "coretypes.h"
