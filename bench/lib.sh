# shellcheck shell=bash disable=SC2034 # the parts use these variables
# Every part is run as: PART.sh TCSTORE_BINARY STORE WORK_DIR
set -euo pipefail
shopt -s inherit_errexit
bench_directory=$(realpath "$(dirname "$0")")
tcstore=$(realpath "$1")
export TCSTORE_STORE=$2
work_directory=$(realpath "$3")
toolchain=pkgs/cross/aarch64/gcc
triple=aarch64-linux-gnu
cd "$work_directory"

# Usage: print_row WORK FIGURE UNIT PEAK_MIB PEER PEER_FIGURE PEER_PEAK_MIB BAR
print_row() {
  local IFS=$'\t'
  echo "$*"
}

# Deletes each argument, including read-only directories.
remove_paths() {
  local path
  for path; do
    [[ -e $path ]] || continue
    find "$path" -type d -exec chmod u+w {} +
    rm -rf "$path"
  done
}

# Usage: sample_seconds RUN_COUNT PREPARE COMMAND...
# Prints the duration of each run. The shell command PREPARE runs before each.
sample_seconds() {
  echo "$2" > prepare.sh
  local command=("${@:3}")
  hyperfine -N --runs "$1" --prepare "bash prepare.sh" --export-json times.json "${command[*]@Q}" >&2
  jq '.results[0].times[]' times.json
}

# Usage: sample_peak_mib PREPARE COMMAND...
# Runs COMMAND once, and prints the peak memory of its largest process.
sample_peak_mib() {
  bash -c "$1" >&2
  /usr/bin/time -f %M -o memory "${@:2}" > /dev/null 2>&1
  echo $(($(tail -n 1 memory) / 1024))
}

# Usage: compute_median UNIT FILE
# FILE has one sample per line. For the units s and ms, the samples are in seconds.
compute_median() {
  sort -g "$2" | awk -v unit="$1" '{ samples[NR] = $1 } END {
    median = (samples[int((NR + 1) / 2)] + samples[int(NR / 2) + 1]) / 2
    if (unit == "s") printf "%.3f\n", median
    else if (unit == "ms") printf "%.2f\n", median * 1000
    else print median
  }'
}

# Usage: measure_command RUN_COUNT PREPARE COMMAND...
# Sets `seconds` and `ms` to the median duration, and `mib` to the peak memory of the largest process.
measure_command() {
  sample_seconds "$@" > durations
  seconds=$(compute_median s durations)
  ms=$(compute_median ms durations)
  mib=$(sample_peak_mib "${@:2}")
}

# Usage: write_stages SHAPE COUNT, where the shape is chain or wide
# Writes the same trivial stages for tcstore and for Nix. Their keys depend on the file defs/salt.
write_stages() {
  mkdir -p defs
  [[ -e defs/salt ]] || echo 0 > defs/salt
  cat > "defs/$1$2.star" <<STAR
_SALT = read("salt").strip()
_stages = []
for _number in range($2):
    _stages.append(derivation(
        name = "stage-%d" % _number,
        srcs = {"previous": _stages[-1]} if _stages and "$1" == "chain" else {},
        script = "echo %s %d > \$out/%d" % (_SALT, _number, _number),
    ))
all = _stages[-1] if "$1" == "chain" else merge("all", _stages)
STAR
  cat > "$1$2.nix" <<NIX
let
  salt = builtins.replaceStrings [ "\n" ] [ "" ] (builtins.readFile ./defs/salt);
  stage = inputs: number: derivation {
    name = "stage-\${toString number}"; system = "x86_64-linux"; builder = "/bin/sh"; inherit inputs;
    args = [ "-c" "echo \${salt} \${toString number} > \$out" ];
  };
  numbers = builtins.genList (number: number) $2;
in if "$1" == "chain" then builtins.foldl' stage [ ] numbers else stage (map (stage [ ]) numbers) $2
NIX
}
update_salt='date +%s%N > defs/salt; sync'

# Usage: generate_tree DIRECTORY FILE_COUNT BYTE_COUNT
generate_tree() {
  remove_paths "$1"
  python3 - "$@" <<'PYTHON'
import os, random, sys
root, count, total = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random.seed(1)
# Like a toolchain: most files are small, and a few contain most of the bytes.
weights = [random.paretovariate(1) for _ in range(count)]
scale = total / sum(weights)
for index, weight in enumerate(weights):
    os.makedirs(f"{root}/{index // 50}", exist_ok=True)
    with open(f"{root}/{index // 50}/{index}", "wb") as file:
        file.write(os.urandom(max(16, int(weight * scale))))
PYTHON
}
