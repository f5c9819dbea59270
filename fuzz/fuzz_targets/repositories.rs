#![no_main]

use tcstore::fuzzing::{repositories, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(repositories::create_seeds), |input: &[u8]| {
    repositories::check_input(input);
});
