#!/usr/bin/env bash
# generate.sh TCSTORE_BINARY ARCHIVE: writes a store, cache, key and bundle with that binary, and packs them.
set -euo pipefail

# A private mount at /mnt keeps the host's paths out of the fixtures.
if [[ ${1:-} != --in-namespace ]]; then
  exec unshare -Urm "$0" --in-namespace "$(realpath "${1:?usage: generate.sh TCSTORE_BINARY ARCHIVE}")" "$(realpath "$2")"
fi
binary=$2
archive=$3
mount -t tmpfs none /mnt
mkdir -p /mnt/{home,project/defs,seed/{bin,lib,lib64},source}
cd /mnt/project
umask 022

tcstore() {
  env -i HOME=/mnt/home TCSTORE_STORE=/mnt/project/store TCSTORE_DEBIAN_MIRRORS= "$binary" "$@"
}

# The seed is the host's bash. Only its records are archived.
cp /bin/bash /mnt/seed/bin
ldd /bin/bash | awk '$2 == "=>" { print $3 }' | xargs cp -t /mnt/seed/lib
cp /lib64/ld-linux-x86-64.so.2 /mnt/seed/lib64
echo 'source text' > /mnt/source/text
tar -C /mnt -cf /mnt/seed.tar seed
tar -C /mnt -cf /mnt/source.tar source

echo "default = unpack(fetch(['file:///mnt/seed.tar'], '$(tcstore hash /mnt/seed.tar)'))" > defs/seed.star
cat > defs/t.star << RECIPE
source = unpack(fetch(["file:///mnt/source.tar"], "$(tcstore hash /mnt/source.tar)"))
substituted = derivation(name = "substituted", script = "echo substituted > \$out/substituted")
built = derivation(
    name = "built",
    srcs = {"source": source},
    refs = [substituted],
    outputs = ["out", "dev"],
    script = "echo build log; echo \$(</src/source/text) > \$out/built; echo header > \$dev/header",
)
_metadata = files(
    "metadata",
    {"share/tcstore/env.json": json.encode({"path": ["bin"], "variables": {}})},
    programs = {"bin/program": "#!/bin/sh\n"},
    links = {"bin/link": "program"},
)
toolchain = merge("toolchain", [built, ("include", built.dev), _metadata])
failing = derivation(name = "failing", script = "echo evidence > evidence; exit 1")
RECIPE

tcstore key generate test > test.pub
tcstore --store /mnt/builder realise --no-link t/substituted --push cache --key test.key
tcstore realise --no-link seed/default
tcstore realise --no-link t/substituted --from cache --trust "$(< test.pub)" --no-build
basename "$(tcstore realise --no-link t/toolchain)" > toolchain.id
basename "$(tcstore realise --no-link t/source)" > source.id
tcstore env t/toolchain > /dev/null
tcstore push t/toolchain --to cache --key test.key
tcstore export t/source --sources -o bundle.tar
tcstore realise --no-link --keep-failed t/failing && exit 1
flock --shared store/kept/failing bash -c "$(declare -f tcstore); binary=\$0; tcstore gc --runtime-only" "$binary"

tar --sort=name --numeric-owner -c -- * | gzip -9n > "$archive"
