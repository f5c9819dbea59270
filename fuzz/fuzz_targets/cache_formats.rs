#![no_main]

use tcstore::fuzzing::{cache_formats, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(cache_formats::create_seeds), |input: &[u8]| {
    cache_formats::check_input(input);
});
