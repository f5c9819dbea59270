// GCC's driver, extended to read default options at startup, so that profiles which differ only in those options
// share one compiler. It reads lib/gcc/TARGET/VERSION/defaults or, if that file does not exist, `embedded_defaults`.
// Both have one option per line:
//
//   --with-NAME=VALUE          equivalent to the configure option of that name
//   -Wl,A,B, -Xlinker, -lNAME  passed to the linker, if the command links
//   #NAME=VALUE                not an option; see drivers.sh
//   anything else              inserted before the user's arguments, which take precedence

#include "gcc.cc"

// drivers.sh writes into the executable, after this marker line.
char embedded_defaults[32768] = "@tcstore-defaults@\n";

namespace defaults {

typedef auto_vec<char *> ArgumentList;

void read_items(const char *program, ArgumentList &items) {
  const char *prefix = make_relative_prefix(program, standard_bindir_prefix, standard_exec_prefix);
  char *path = concat(prefix ? prefix : standard_exec_prefix, spec_machine, "/", spec_version, "/defaults", NULL);
  FILE *file = fopen(path, "r");
  if (!file && errno == ENOENT) {
    char *text = strchr(embedded_defaults, '\n');
    file = fmemopen(text, strlen(text), "r");
  }
  size_t size = 0;
  for (char *line = NULL; file && getline(&line, &size, file) > 0; line = NULL, size = 0) {
    line[strcspn(line, "\r\n")] = 0;
    if (*line && *line != '#') items.safe_push(line);
  }
  // A read error is fatal: ignoring the defaults would generate code for a different ABI.
  if (!file || ferror(file)) {
    fprintf(stderr, "%s: cannot read %s: %s\n", lbasename(program), path, xstrerror(errno));
    exit(FATAL_EXIT_CODE);
  }
  fclose(file);
}

const char *strip_dashes(const char *argument) { return argument + strspn(argument, "-"); }

bool has_option(char **arguments, const char *option) {
  for (; *arguments; arguments++)
    if (**arguments == '-' && strcmp(strip_dashes(*arguments), option) == 0) return true;
  return false;
}

// A distcc worker runs its own compiler of the same name, so the name must identify the profile.
// distcc sets the variable for each compiler that it starts, on the client and on the worker.
void check_distcc_name(const char *program, char **arguments) {
  const char *const key = "\n#distcc-prefix=";
  // gcc.cc poisons getenv.
  const char *line = secure_getenv("_DISTCC_SAFEGUARD") ? strstr(embedded_defaults, key) : NULL;
  if (!line || !(has_option(arguments, "E") || has_option(arguments, "S") || has_option(arguments, "c"))) return;
  const char *prefix = xstrndup(line + strlen(key), strcspn(line + strlen(key), "\n"));
  const char *name = lbasename(program);
  if (!startswith(name, DEFAULT_TARGET_MACHINE "-") || startswith(prefix, DEFAULT_TARGET_MACHINE "-") && startswith(name, prefix)) return;
  fprintf(stderr, "%s: error: a distcc worker's %s may have other defaults than this profile; use `distcc %s%s`\n",
          name, name, prefix, name + strlen(DEFAULT_TARGET_MACHINE "-"));
  exit(FATAL_EXIT_CODE);
}

// Returns true if `arguments` conflict with the default `item` and cannot override it.
bool should_omit(const char *item, char **arguments) {
  // GCC rejects a specs file that is read twice.
  if (startswith(strip_dashes(item), "specs=")) return has_option(arguments, strip_dashes(item));
  if (strcmp(item, "-static") == 0)
    for (const char *option : {"shared", "pie", "static-pie", "r"})
      if (has_option(arguments, option)) return true;
  return false;
}

char *escape_spec(const char *text) {
  char *spec = XCNEWVEC(char, 2 * strlen(text) + 1), *end = spec;
  for (; *text; *end++ = *text++)
    if (!ISALNUM(*text)) *end++ = '\\';
  return spec;
}

void apply_items(const ArgumentList &items, char **arguments, ArgumentList &command) {
  size_t option_count = 0;
  const char *libraries = "";
  bool is_partial_link = has_option(arguments, "r");
  for (unsigned i = 0; i < items.length(); i++) {
    char *item = items[i];
    configuration_arguments = concat(configuration_arguments, i ? " " : "; defaults: ", item, NULL);
    if (startswith(item, "--with-") && strchr(item, '=') && option_count < ARRAY_SIZE(configure_default_options)) {
      const char *name = strtok(item + strlen("--with-"), "=");
      configure_default_options[option_count++] = {name, name + strlen(name) + 1};
    } else if (startswith(item, "-Wl,")) {
      for (char *argument = strtok(item + strlen("-Wl,"), ","); argument && !is_partial_link; argument = strtok(NULL, ","))
        add_linker_option(argument, strlen(argument));
    } else if (strcmp(item, "-Xlinker") == 0 && ++i < items.length()) {
      if (!is_partial_link) add_linker_option(items[i], strlen(items[i]));
    } else if (startswith(item, "-l")) {
      libraries = concat(libraries, escape_spec(item), " ", NULL);
    } else if (!should_omit(item, arguments)) {
      command.safe_push(item);
    }
  }
  link_gcc_c_sequence_spec = concat(libraries, link_gcc_c_sequence_spec, NULL);

  if (option_count == 0)
    for (auto option : configured_options) configure_default_options[option_count++] = {option.name, option.value};
  // Pad with empty strings: the driver dereferences every name unless the first one is null.
  while (option_count < ARRAY_SIZE(configure_default_options)) configure_default_options[option_count++] = {"", ""};
}

}  // namespace defaults

int main(int argc, char **argv) {
  defaults::ArgumentList items, command;
  defaults::read_items(argv[0], items);
  int expanded_count = argc;
  char **expanded = argv;
  if (!items.is_empty()) expandargv(&expanded_count, &expanded);
  defaults::check_distcc_name(argv[0], expanded);

  command.safe_push(argv[0]);
  defaults::apply_items(items, expanded, command);
  for (int i = 1; i <= argc; i++) command.safe_push(argv[i]);
  return driver(false, false).main(command.length() - 1, command.address());
}
