#![no_main]

use tcstore::fuzzing::{archives, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(archives::create_seeds), |input: &[u8]| {
    archives::check_input(input);
});
