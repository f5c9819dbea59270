# shellcheck shell=bash
# Install only the files that nano.specs references.
install -D -m 644 -t "$out/usr/include/newlib-nano" include/newlib.h
for name in c g rdimon gloss; do
  if [[ -e lib/lib$name.a ]]; then install -D -m 644 "lib/lib$name.a" "$out/usr/lib/lib${name}_nano.a"; fi
done
