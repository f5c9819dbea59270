#![no_main]

use tcstore::fuzzing::{tool_output, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds(tool_output::create_seeds), |input: &[u8]| {
    tool_output::check_input(input);
});
