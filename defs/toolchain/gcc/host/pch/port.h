#define IN_TARGET_CODE 1
#include "middle.h"
