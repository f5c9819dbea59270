//! Fault injection for the real binary, which has no hooks for it, and seeded random numbers.

use super::{Project, Run, get_binary_path};
use proptest::test_runner::{Config, RngSeed};
use std::{path::PathBuf, process::Command};

/// The exit codes of `interrupt.c`.
const EXIT_STEP_NOT_REACHED: i32 = 99;
const EXIT_KILLED: i32 = 137;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    FullDisk,
}

impl Project {
    /// Compiles `interrupt.c` once for each project, and returns the program's path.
    pub fn compile_fault_injector(&self) -> PathBuf {
        let injector = self.path("interrupt");
        if !injector.exists() {
            // Cargo links with `cc`, so it is installed.
            let mut command = Command::new("cc");
            command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/interrupt.c")).arg("-o").arg(&injector);
            Run::capture(command).assert_success();
        }
        injector
    }

    /// Runs tcstore with `fault` at the 1-based `step`. Returns `None` if it succeeded in fewer steps.
    pub fn run_with_fault(&self, fault: Fault, step: u64, arguments: &str) -> Option<Run> {
        let mode = match fault {
            Fault::Kill => "kill",
            Fault::FullDisk => "full",
        };
        let mut command = self.create_command(self.compile_fault_injector());
        command.args([mode, &step.to_string()]).arg(get_binary_path()).args(arguments.split_whitespace());
        let run = Run::capture(command);
        match (run.code, fault) {
            (Some(EXIT_STEP_NOT_REACHED), _) => None,
            (_, Fault::Kill) => Some(run.assert_exit(EXIT_KILLED, &[])),
            // The call that failed was optional.
            (Some(0), Fault::FullDisk) => Some(run),
            (Some(2), Fault::FullDisk) => Some(run.assert_exit(2, &["No space left"])),
            (_, Fault::FullDisk) => Some(run.assert_exit(1, &["No space left"])),
        }
    }
}

/// Reads the number in `TCSTORE_TEST_<name>`, through which `tests/run faults` sets the length and seed of a test.
pub fn read_test_setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("TCSTORE_TEST_{name}")).map_or(default, |text| text.parse().unwrap())
}

pub fn create_proptest_config(cases: u32, stream: u64) -> Config {
    let rng_seed = RngSeed::Fixed(read_test_setting("SEED", 1) << 32 | stream);
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}

pub struct SeededRng(blake3::OutputReader);

impl SeededRng {
    /// Each `stream` is an independent sequence for one seed.
    pub fn new(stream: usize) -> Self {
        let seed = format!("{} {stream}", read_test_setting("SEED", 1));
        Self(blake3::Hasher::new().update(seed.as_bytes()).finalize_xof())
    }

    /// Returns a number in `0..limit`.
    pub fn next_below(&mut self, limit: u64) -> u64 {
        let mut bytes = [0; 8];
        self.0.fill(&mut bytes);
        u64::from_le_bytes(bytes) % limit
    }
}
