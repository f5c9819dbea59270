#!/usr/bin/env bash
# For each kind of cache, an empty store must download the toolchain without building and without user namespaces.
# The downloaded toolchain must then work.
# shellcheck source=tests/integration/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=bench/servers.sh
source "$repository/bench/servers.sh"

attr=$cross/gcc
secret_key_file=$scratch_directory/ci.key

set_up_suite() {
  install_packages curl jq python3 qemu-user
  realise_paths $attr > /dev/null
  public_key=$("$tcstore" -q key generate ci)
}

# Runs a command in a namespace that forbids nested user namespaces.
run_without_user_namespaces() {
  unshare --user --map-root-user bash -euc '
    echo 0 >/proc/sys/user/max_user_namespaces
    if unshare --user true 2> /dev/null; then echo "user namespaces are still enabled" >&2; exit 1; fi
    exec "$@"' - "$@"
}

# Usage: push_toolchain DESTINATION [FLAG...]
push_toolchain() { "$tcstore" push $attr --key "$secret_key_file" --to "$@"; }

# Usage: assert_substitution URL
assert_substitution() {
  run_without_user_namespaces "$tcstore" --store client --json realise $attr --from "$1" --trust "$public_key" > report.json
  assert_json '.built == [] and (.substituted | length > 0)' report.json
  # The store must contain only the closure: no seed, sources or build-time dependencies.
  "$tcstore" --json closure $attr | jq -r '.outputs[].path | sub(".*/"; "")' | sort > expected_outputs
  diff <(ls client/outputs) expected_outputs
  assert_toolchain_works result
}

test_serve() {
  local port
  port=$(find_free_port)
  trap stop_servers EXIT
  start_server serve.log "http://127.0.0.1:$port/health" \
    "$tcstore" serve $attr --key "$secret_key_file" --listen "127.0.0.1:$port"
  assert_substitution "http://127.0.0.1:$port"
}

test_directory() {
  push_toolchain "$PWD/www"
  assert_substitution "$PWD/www"
}

test_nginx() {
  local port
  hash nginx 2> /dev/null || install_packages nginx-light
  push_toolchain "$PWD/www"
  port=$(find_free_port)
  trap stop_servers EXIT
  start_nginx "$PWD" "$port"
  assert_substitution "http://127.0.0.1:$port"
}

test_s3() {
  local port
  local bucket=s3://toolchains/cache
  if ! hash minio 2> /dev/null; then
    micromamba create -q -y -p "$PWD/minio" -c conda-forge minio-server
    PATH=$PATH:$PWD/minio/bin
  fi
  port=$(find_free_port)
  unset "${!AWS_@}"
  export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_REGION=us-east-1
  export AWS_ACCESS_KEY_ID=tcstore AWS_SECRET_ACCESS_KEY=only-for-this-run
  mkdir -p buckets/toolchains
  trap stop_servers EXIT
  HOME=$PWD MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off MINIO_BROWSER=off \
    start_server minio.log "$AWS_ENDPOINT_URL/minio/health/cluster" \
    minio server --address "127.0.0.1:$port" "$PWD/buckets"

  push_toolchain $bucket
  push_toolchain $bucket --json | assert_json '.archives + .records + .logs == 0'
  "$tcstore" --json prune $bucket --max-age 1d | assert_json '.removed_files == 0 and .kept_bytes > 0'
  assert_substitution $bucket
  "$tcstore" --json prune $bucket --max-size 0 | assert_json '.removed_files > 0'
  "$tcstore" --json prune $bucket --max-size 0 | assert_json '.removed_files == 0'
}

run_cases "$@"
