# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Compares tcstore with a peer program or, if TCSTORE_BASELINE is set, with that tcstore binary instead.
#
# Each binary is a variant, `current` or `baseline`, with a directory of that name in which ./tcstore links to it.
# Commands run in that directory, so relative paths give each variant its own stores and links.
# The variants alternate, so that a change in the machine's speed affects both.

# Usage: create_variant NAME BINARY
create_variant() {
  remove_paths "$work_directory/$1"
  mkdir "$work_directory/$1"
  ln -s "$2" "$work_directory/$1/tcstore"
  variants+=("$1")
}

has_baseline() { [[ -n ${TCSTORE_BASELINE:-} ]]; }

variants=()
create_variant current "$tcstore"
if has_baseline; then
  create_variant baseline "$TCSTORE_BASELINE"
fi

# Usage: run_per_variant COMMAND...
# Runs COMMAND in each variant's directory, with `variant` set and with {variant} in the arguments replaced by its name.
# Each call reverses the order.
run_per_variant() {
  local variant
  for variant in "${variants[@]}"; do
    cd "$work_directory/$variant" || exit
    "${@//\{variant\}/$variant}"
  done
  cd "$work_directory" || exit
  variants=("${variants[@]:1}" "${variants[0]}")
}

# These append the output of a command to the variant's samples, and store it as the variant's peak memory.
record_samples() { "$@" >> samples; }
record_peak_mib() { "$@" > peak_mib; }

# Usage: measure_variants RUN_COUNT PREPARE COMMAND...
# From 20 runs on, the variants alternate after each batch of 10.
measure_variants() {
  local batch_size=$(($1 < 20 ? 1 : 10))
  local run_count
  for ((run_count = 0; run_count < $1; run_count += batch_size)); do
    run_per_variant record_samples sample_seconds $batch_size "${@:2}"
  done
  run_per_variant record_peak_mib sample_peak_mib "${@:2}"
}

# Usage: measure_peer UNIT RUN_COUNT PREPARE COMMAND...
# Sets `peer_figure` and `peer_mib`. Does nothing if there is a baseline.
measure_peer() {
  if has_baseline; then return; fi
  cd "$work_directory/current" || exit
  measure_command "${@:2}"
  peer_figure=$(compute_median "$1" durations)
  peer_mib=$mib
  cd "$work_directory" || exit
}

# Usage: summarize_variant VARIANT UNIT
# Prints the median and the peak memory, and clears the variant's samples.
summarize_variant() {
  local directory=$work_directory/$1
  local median
  local peak_mib=-
  median=$(compute_median "$2" "$directory/samples")
  [[ ! -e $directory/peak_mib ]] || peak_mib=$(< "$directory/peak_mib")
  rm -f "$directory"/{samples,peak_mib}
  echo "$median $peak_mib"
}

# Usage: print_comparison WORK UNIT PEER BAR
# Prints a row from the recorded samples. With a baseline, PEER and BAR are not used.
print_comparison() {
  local summary figure peak_mib
  local peer=$3
  local bar=$4
  summary=$(summarize_variant current "$2")
  read -r figure peak_mib <<< "$summary"
  if has_baseline; then
    summary=$(summarize_variant baseline "$2")
    read -r peer_figure peer_mib <<< "$summary"
    peer=baseline
    bar=-
  fi
  print_row "$1" "$figure" "$2" "$peak_mib" "$peer" "$peer_figure" "$peer_mib" "$bar"
  clear_peer_figures
}

clear_peer_figures() {
  peer_figure=-
  peer_mib=-
}
clear_peer_figures
