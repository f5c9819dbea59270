/* A multi-call binary that selects the tool by argv[0]. As separate static executables, each of the
   sixteen tools would contain its own copy of libc and libbfd. */

#include <stdio.h>
#include <string.h>

/* build.sh generates tools.h, with one TOOL(name, function) line per tool. */
#define TOOL(name, function) extern int function(int, char **);
#include "tools.h"
#undef TOOL

int main(int argc, char **argv) {
  const char *tool_name = argc > 0 ? argv[0] : "";
  for (const char *c = tool_name; *c; c++)
    if (*c == '/' || *c == '-') tool_name = c + 1;
  if (strcmp(tool_name, "ld.bfd") == 0) tool_name = "ld";

#define TOOL(name, function) \
  if (strcmp(tool_name, name) == 0) return function(argc, argv);
#include "tools.h"

  fputs("binutils: the program name must end in a tool name, such as -ld or -objdump\n", stderr);
  return 2;
}
