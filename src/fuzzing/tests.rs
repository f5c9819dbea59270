//! Runs each fuzz target on its seeds and on a fixed sequence of mutations, without coverage feedback.

use super::{archives, cache_formats, ldd, object_files, repositories, store_formats, support::Check, tool_output};
use crate::model::Tree;
use proptest::{prelude::*, sample::Index, strategy::ValueTree, test_runner::TestRunner};

const MUTATIONS_PER_SEED: usize = 20;
/// Half of the mutations are within this many bytes of the start, where most formats have their headers.
const HEADER_BYTES: usize = 600;
const TOKENS: [&[u8]; 8] = [b"\0", b"\xff\xff\xff\xff", b"../", b"/", b"\n", b"\"", b"18446744073709551615", b" "];

/// Truncates `seed`, or replaces a range of it. The selector byte is preserved.
fn generate_mutations(seed: &[u8]) -> impl Strategy<Value = Vec<u8>> {
    let replacement =
        prop_oneof![any::<[u8; 1]>().prop_map(Vec::from), prop::sample::select(&TOKENS[..]).prop_map(Vec::from)];
    (any::<Index>(), any::<bool>(), replacement, 0..4).prop_map(move |(index, is_in_header, replacement, operation)| {
        let start = 1 + index.index(if is_in_header { seed.len().min(HEADER_BYTES) } else { seed.len() });
        let end = match operation {
            0 => return seed[..start].to_vec(),
            1 => start,
            _ => seed.len().min(start + replacement.len()),
        };
        [&seed[..start], &replacement, &seed[end..]].concat()
    })
}

fn check_target(seeds: &[Vec<u8>], check_input: Check) {
    let mut runner = TestRunner::deterministic();
    let mut rejected_count = 0;
    for (index, seed) in seeds.iter().enumerate() {
        assert!(check_input(seed), "seed {index} was rejected");
        for _ in 0..MUTATIONS_PER_SEED {
            let input = generate_mutations(seed).new_tree(&mut runner).unwrap().current();
            let is_accepted = std::panic::catch_unwind(|| check_input(&input))
                .unwrap_or_else(|_| panic!("the target panicked on b\"{}\"", input.escape_ascii()));
            rejected_count += usize::from(!is_accepted);
        }
    }
    assert!(rejected_count > 0, "every mutation was accepted");
}

#[test]
fn the_archives_target_handles_mutated_seeds() {
    check_target(&archives::create_seeds(), archives::check_input);
}

#[test]
fn the_cache_formats_target_handles_mutated_seeds() {
    check_target(&cache_formats::create_seeds(), cache_formats::check_input);
}

#[test]
fn the_ldd_target_handles_mutated_seeds() {
    check_target(&ldd::create_seeds(), ldd::check_input);
}

#[test]
fn the_object_files_target_handles_mutated_seeds() {
    check_target(&object_files::create_seeds(), object_files::check_input);
}

#[test]
fn the_repositories_target_handles_mutated_seeds() {
    check_target(&repositories::create_seeds(), repositories::check_input);
}

#[test]
fn the_store_formats_target_handles_mutated_seeds() {
    check_target(&store_formats::create_seeds(), store_formats::check_input);
}

#[test]
fn the_tool_output_target_handles_mutated_seeds() {
    check_target(&tool_output::create_seeds(), tool_output::check_input);
}

#[test]
fn the_total_size_of_a_manifest_saturates() {
    let format_entry = |name| format!("f {} {} {name}\0", "0".repeat(64), u64::MAX);
    let manifest = format_entry("a") + &format_entry("b");
    assert_eq!(Tree::from_manifest(manifest.as_bytes()).unwrap().size(), u64::MAX);
}
