#![no_main]

use tcstore::fuzzing::{ldd, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(ldd::create_seeds), |input: &[u8]| {
    ldd::check_input(input);
});
