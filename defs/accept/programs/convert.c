#include <iconv.h>
#include <stdio.h>
#include <string.h>

static int converts_to(const char *charset, const char *expected, size_t expected_size) {
  char input[] = "\xc3\xa9", output[8], *input_cursor = input, *output_cursor = output;
  size_t input_size = strlen(input), free_size = sizeof output;
  iconv_t converter = iconv_open(charset, "UTF-8");
  if (converter != (iconv_t)-1 && iconv(converter, &input_cursor, &input_size, &output_cursor, &free_size) == 0 &&
      sizeof output - free_size == expected_size && memcmp(output, expected, expected_size) == 0)
    return 1;
  printf("cannot convert UTF-8 to %s\n", charset);
  return 0;
}

int main(void) {
  int is_correct = converts_to("UTF-16LE", "\xe9\0", 2) && converts_to("UTF-32BE", "\0\0\0\xe9", 4) &&
                   converts_to("ISO-8859-15", "\xe9", 1) && converts_to("CP1252", "\xe9", 1);
  return !is_correct || puts("ok") < 0;
}
