project('consumer', 'c')
executable('consumer', 'main.c', dependencies: [dependency('libpng'), dependency('zlib'), dependency('inih')])

# The native compiler must still produce programs that run on the build machine.
assert(meson.get_compiler('c', native: true).run('int main(void) { return 7; }').returncode() == 7)
