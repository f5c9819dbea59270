#![no_main]

use tcstore::fuzzing::{object_files, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(object_files::create_seeds), |input: &[u8]| {
    object_files::check_input(input);
});
