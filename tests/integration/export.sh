#!/usr/bin/env bash
# Exports the real toolchain, and checks the results with tar, skopeo, umoci and QEMU.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"

set_up_suite() {
  install_packages skopeo umoci jq zstd qemu-user
  realise_paths $cross/gcc > /dev/null
}

test_archive() {
  "$tcstore" export $cross/gcc -o one.tar.zst
  taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" "$tcstore" export $cross/gcc -o two.tar.zst
  cmp one.tar.zst two.tar.zst
  mkdir 'path with spaces'
  tar -C 'path with spaces' -xf one.tar.zst
  local toolchain=('path with spaces'/*)
  local name
  assert_equal "${#toolchain[@]}" 1
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare -Urm sh -ec 'mount -t tmpfs none "$TCSTORE_STORE"; exec "$@"' - \
    "${toolchain[0]}/bin/$triple-g++" -O2 -flto "$repository/tests/toolchain/hello.cc" -o hello
  assert_prints ok qemu-aarch64 -L "${toolchain[0]}/$triple/sysroot" hello
  for name in binutils gcc glibc; do
    assert_json "any(.components[]; .name == \"$name\")" "${toolchain[0]}/share/tcstore/sbom.cdx.json"
    [[ $(find "${toolchain[0]}/share/licenses/$name" -type f) ]]
  done
}

test_image() {
  "$tcstore" export $cross/gcc -o image.oci.tar
  assert_equal "$(skopeo inspect docker-archive:image.oci.tar | jq -r .Architecture)" amd64
  skopeo --insecure-policy copy --quiet oci-archive:image.oci.tar:latest oci:layout:latest
  umoci unpack --rootless --image layout:latest bundle
  local path directory
  path=$(jq -r '.process.env[] | select(startswith("PATH="))' bundle/config.json)
  directory=$(jq -r .process.cwd bundle/config.json)
  cp "$repository/tests/toolchain/hello.cc" "bundle/rootfs$directory"
  env -i "$path" "$(command -v unshare)" -Urmpf --root=bundle/rootfs --mount-proc --wd="$directory" \
    $triple-g++ -O2 -flto -static hello.cc -o hello
  assert_prints ok qemu-aarch64 "bundle/rootfs$directory/hello"
}

test_sources() {
  local output_path
  output_path=$(realise_paths $cross/gcc)
  "$tcstore" export $cross/gcc --sources -o sources.tar
  local -x TCSTORE_STORE=$PWD/fresh
  "$tcstore" import --json sources.tar -o recipes | assert_json ".expected == \"${output_path##*/}\""
  cd recipes
  "$tcstore" realise --dry-run --json $cross/gcc | assert_json '.will_fetch == []'
  "$tcstore" fetch --offline $cross/gcc > /dev/null
}

run_cases "$@"
