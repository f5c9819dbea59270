// Wraps the generated configargs.h and makes its values mutable, so that main.cc can override them.

#define configuration_arguments configured_arguments
#define configure_default_options configured_options
#include_next "configargs.h"
#undef configuration_arguments
#undef configure_default_options

static const char *configuration_arguments = configured_arguments;
static struct {
  const char *name, *value;
} configure_default_options[64];
