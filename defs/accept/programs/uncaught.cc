// The search for a handler goes through libc's frames to the end of the stack.
#include <cstdio>
#include <cstdlib>
#include <exception>

int main() {
  std::set_terminate([] {
    std::puts("ok");
    std::exit(0);
  });
  throw 1;
}
