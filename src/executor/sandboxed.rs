//! Executes actions in namespace sandboxes on this machine.

use super::{
    config_log,
    interface::{ExecutionContext, ExecutionFailure, Executor, StagedOutput, StagedOutputs, Step, TimeoutKind},
    machine::Machine,
    memory::{MemoryPool, MemoryReservation},
    spec::{check_platform, create_spec, format_output_directory_name},
};
use crate::{
    fixup::{self, ScannedFile, audit, strip::Stripper},
    model::{Action, DEBUG_OUTPUT, Name, Platform, Strip, TreePath, format_output_mount_point, globs::compile_globs},
    sandbox::{self, BuildStorage, JobPipes, Sandbox, Spec},
    store::{
        BuildConditions, BuildDir, Store,
        scan::{self, EntryKind, Origin},
    },
};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{OnceLock, mpsc},
    thread::JoinHandle,
    time::{Duration, Instant},
};

pub struct SandboxedExecutor<'a> {
    store: &'a Store,
    /// Both are created by the first action, so that a run with nothing to build does not allocate them.
    memory: OnceLock<MemoryPool>,
    producer: Mutex<Option<SandboxProducer>>,
}

/// A thread that always has the next sandbox prepared, so that its namespaces are created during the previous action.
struct SandboxProducer {
    sandboxes: mpsc::Receiver<Result<(Sandbox, JobPipes)>>,
    thread: JoinHandle<()>,
}

impl<'a> SandboxedExecutor<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, memory: OnceLock::new(), producer: Mutex::default() }
    }

    fn take_sandbox(&self) -> Result<(Sandbox, JobPipes)> {
        let mut slot = self.producer.lock();
        let producer = match &mut *slot {
            Some(producer) => producer,
            empty => {
                let (sender, sandboxes) = mpsc::sync_channel(0);
                let produce_sandboxes = move || while sender.send(Sandbox::prepare()).is_ok() {};
                empty.insert(SandboxProducer {
                    sandboxes,
                    thread: std::thread::Builder::new().spawn(produce_sandboxes)?,
                })
            }
        };
        producer.sandboxes.recv()?
    }

    fn reserve_memory(&self, conditions: BuildConditions) -> Option<MemoryReservation<'_>> {
        if conditions.build_dir == BuildDir::Disk {
            return None;
        }
        let create_pool = || MemoryPool::new(Machine::measure().compute_spare_memory(conditions.jobs), conditions.jobs);
        self.memory.get_or_init(create_pool).reserve_directory()
    }
}

impl Drop for SandboxedExecutor<'_> {
    fn drop(&mut self) {
        if let Some(SandboxProducer { sandboxes, thread }) = self.producer.get_mut().take() {
            drop(sandboxes);
            let _ = thread.join();
        }
    }
}

impl Executor for SandboxedExecutor<'_> {
    fn execute_action(&self, action: &Action, context: &ExecutionContext) -> Result<StagedOutputs, ExecutionFailure> {
        let reservation = self.reserve_memory(context.conditions);
        let memory_bytes = reservation.as_ref().map(MemoryReservation::bytes);
        let spec = create_spec(self.store, action, context.work_directory, context.conditions.jobs, memory_bytes)?;
        let (sandbox, pipes) = self.take_sandbox()?;
        (context.connect_jobserver)(pipes);

        let mut execution = Execution { action, context, cpu_time: Duration::ZERO, stopwatch: Stopwatch::start() };
        tracing::info_span!("script").in_scope(|| execution.run_step(Step::Build, sandbox, &spec))?;
        let mut outputs = execution.audit_outputs().map_err(ExecutionFailure::Audit)?;
        if let Some(script) = execution.create_strip_script(self.store, &outputs)? {
            let _span = tracing::info_span!("strip").entered();
            // A second sandbox guarantees that no process of the build script is still running.
            let mut spec = Spec { script, env: BTreeMap::new(), ..spec };
            spec.mounts.retain(|mount_point, _| !mount_point.starts_with("/src/"));
            execution.run_step(Step::Strip, self.take_sandbox()?.0, &spec)?;
            for output in &mut outputs {
                output.entries = scan::list_entries(&output.directory, Origin::Built)?;
            }
        }

        let _span = tracing::info_span!("hash").entered();
        let build_dir = if reservation.is_some() { BuildDir::Memory } else { BuildDir::Disk };
        Ok(StagedOutputs {
            outputs: outputs.into_iter().map(AuditedOutput::hash_files).collect::<Result<_>>()?,
            cpu_time: execution.cpu_time,
            conditions: BuildConditions { build_dir, ..context.conditions },
        })
    }

    fn check_availability(&self) -> Result<()> {
        check_platform(&Platform::seed())?;
        Sandbox::probe()
    }
}

/// Measures elapsed time, excluding the time that the process was suspended.
#[derive(Clone, Copy)]
struct Stopwatch {
    start: Instant,
    suspended_at_start: Duration,
}

impl Stopwatch {
    fn start() -> Self {
        Self { start: Instant::now(), suspended_at_start: sandbox::get_suspended_time() }
    }

    fn elapsed(self) -> Duration {
        let total = self.start.elapsed();
        total.saturating_sub(sandbox::get_suspended_time().saturating_sub(self.suspended_at_start))
    }
}

struct AuditedOutput {
    name: Name,
    directory: PathBuf,
    entries: Vec<(TreePath, EntryKind)>,
    object_files: Vec<ScannedFile>,
    unstripped_size: u64,
}

impl AuditedOutput {
    fn hash_files(self) -> Result<(Name, StagedOutput)> {
        let tree = scan::hash_new_entries(&self.directory, self.entries)?;
        Ok((self.name, StagedOutput { directory: self.directory, tree, unstripped_size: self.unstripped_size }))
    }
}

struct Execution<'a> {
    action: &'a Action,
    context: &'a ExecutionContext<'a>,
    cpu_time: Duration,
    stopwatch: Stopwatch,
}

impl Execution<'_> {
    fn run_step(&mut self, step: Step, sandbox: Sandbox, spec: &Spec) -> Result<(), ExecutionFailure> {
        let timeouts = self.action.timeouts;
        let mut silence_stopwatch = Stopwatch::start();
        let monitor_step = |output: &[u8]| {
            if !output.is_empty() {
                silence_stopwatch = Stopwatch::start();
                (self.context.write_log)(output)?;
            }
            for (kind, limit, stopwatch) in [
                (TimeoutKind::Total, timeouts.total, self.stopwatch),
                (TimeoutKind::Silence, timeouts.silence, silence_stopwatch),
            ] {
                if let Some(limit) = limit.filter(|&limit| stopwatch.elapsed() > limit) {
                    anyhow::bail!(ExecutionFailure::Timeout { step, kind, limit });
                }
            }
            anyhow::ensure!(!self.context.cancellation.is_cancelled(), ExecutionFailure::Cancelled);
            Ok(())
        };
        let exit = sandbox
            .run(spec, monitor_step)
            .map_err(|error| error.downcast().unwrap_or_else(ExecutionFailure::Infrastructure))?;
        self.cpu_time += exit.cpu_time;
        match spec.storage {
            _ if exit.status.success() => Ok(()),
            BuildStorage::Memory { bytes } if exit.is_build_directory_exhausted => {
                Err(ExecutionFailure::OutOfSpace { capacity: bytes })
            }
            _ => {
                let failed_checks = exit.build_directory.inspect(config_log::find_failed_checks).unwrap_or_default();
                Err(ExecutionFailure::Exit { step, status: exit.status, failed_checks })
            }
        }
    }

    fn audit_outputs(&self) -> Result<Vec<AuditedOutput>> {
        let audit_output = |name: &Name| {
            let _span = tracing::info_span!("audit").entered();
            let directory = self.context.work_directory.join(format_output_directory_name(name));
            let entries = scan::list_entries(&directory, Origin::Built).with_context(|| format!("in ${name}"))?;
            let object_files = fixup::scan_files(&directory, &entries)?;
            audit::check_sandbox_paths(name, &entries, &object_files)?;
            let sizes =
                entries.iter().map(|(_, entry)| if let EntryKind::File { size, .. } = entry { *size } else { 0 });
            let unstripped_size = sizes.sum();
            Ok(AuditedOutput { name: name.clone(), directory, entries, object_files, unstripped_size })
        };
        self.action.outputs.iter().map(audit_output).collect()
    }

    /// Returns `None` if no file needs stripping.
    fn create_strip_script(&self, store: &Store, outputs: &[AuditedOutput]) -> Result<Option<Vec<u8>>> {
        let fixup = &self.action.fixup;
        let has_objects = |output: &&AuditedOutput| *output.name != *DEBUG_OUTPUT && !output.object_files.is_empty();
        let outputs: Vec<_> = outputs.iter().filter(has_objects).collect();
        if fixup.strip == Strip::No || outputs.is_empty() {
            return Ok(None);
        }
        let tools =
            self.action.mounts.get("/tools").map(|tools| store.outputs().read_manifest(&tools.output)).transpose()?;
        let mut stripper =
            Stripper::new(&tools.unwrap_or_default(), compile_globs(&fixup.keep_symbols)?, fixup.strip == Strip::Split);
        for output in outputs {
            stripper.add_files(Path::new(&format_output_mount_point(&output.name)), &output.object_files);
        }
        for message in &stripper.skip_messages {
            (self.context.write_log)(format!("tcstore: {message}\n").as_bytes())?;
        }
        Ok(stripper.generate_script())
    }
}
