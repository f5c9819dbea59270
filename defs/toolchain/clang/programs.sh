# shellcheck shell=bash
llvm=/usr/lib/llvm-19
loader=/lib64/ld-linux-x86-64.so.2
install -D -t "$out/libexec/llvm" "$llvm"/bin/{clang,lld,llvm-ar,llvm-nm,llvm-objcopy,llvm-readobj,llvm-size,llvm-strings} $loader

# Bundle the shared libraries too, so that the programs do not depend on the host's.
for program in "$llvm"/bin/{clang,lld}; do $loader --list "$program"; done | awk '$2 == "=>" && $1 !~ /^\// { print $3 }' |
  sort -u | xargs install -m 644 -t "$out/libexec/llvm"

mkdir -p "$out/lib/clang"
cp -RL "$llvm"/lib/clang/*/include "$out/lib/clang"
