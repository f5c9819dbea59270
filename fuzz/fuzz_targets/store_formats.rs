#![no_main]

use tcstore::fuzzing::{store_formats, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(store_formats::create_seeds), |input: &[u8]| {
    store_formats::check_input(input);
});
