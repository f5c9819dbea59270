//! Builds one stage on a worker thread, and commits its outputs.

use super::{
    context::BuildContext,
    event::Event,
    failure::{FailedAction, FailureCause},
    job::Job,
    log::LogWriter,
    scheduler::ConnectJobserver,
    sources::{SourceIdentity, find_missing_source_record},
};
use crate::{
    executor::{BuiltinRequest, ExecutionContext, ExecutionFailure, StagedOutputs},
    model::{Action, DEBUG_OUTPUT, Diagnostic, KeyFields, Kind, Name, Output, Record, StageId, SysrootSource},
    store::{BuildConditions, BuildDir, BuildLock, LastBuild, ScratchDirectory, StagedTree, StagingDirectory},
    sysroot,
};
use anyhow::{Result, bail};
use std::{cell::RefCell, collections::BTreeMap, time::Instant};

pub struct BuildResult {
    pub record: Record,
    /// False if another process had built the stage since it was planned.
    pub is_built_here: bool,
}

/// One execution of an action.
pub struct Attempt {
    /// Contains the outputs, and the build directory if it is on disk.
    pub directory: ScratchDirectory,
    pub compressed_log: Option<Vec<u8>>,
    pub result: Result<StagedOutputs, ExecutionFailure>,
}

/// `lock` is held until the record is published.
pub fn build_stage(
    context: &BuildContext,
    job: &Job,
    lock: BuildLock,
    conditions: BuildConditions,
    connect_jobserver: ConnectJobserver,
) -> Result<BuildResult, FailureCause> {
    let _span = tracing::info_span!("stage", label = %context.graph.label(job.stage)).entered();
    if let Some(record) = find_finished_record(context, job)? {
        return Ok(BuildResult { record, is_built_here: false });
    }
    let outputs = report_stage(context, job.stage, || {
        if context.graph[job.stage].is_script() {
            build_script(context, job, conditions, connect_jobserver)
        } else {
            Ok(build_builtin(context, job)?)
        }
    })?;
    let record = Record { key: job.key, outputs };
    context.store.records().remove_signatures(&job.key)?;
    context.store.records().add_record_and_unlock(&record, lock)?;
    Ok(BuildResult { record, is_built_here: true })
}

/// Runs `work` between the events that start and end a stage.
pub fn report_stage<T, E>(context: &BuildContext, stage: StageId, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    (context.observer)(&Event::Started(stage));
    let start = Instant::now();
    let result = work();
    (context.observer)(&if result.is_ok() { Event::Finished(stage, start.elapsed()) } else { Event::Ended(stage) });
    result
}

fn find_finished_record(context: &BuildContext, job: &Job) -> Result<Option<Record>> {
    let derivation = &context.graph[job.stage];
    let Some(record) = context.store.records().read_record(&job.key)? else { return Ok(None) };
    let mut is_finished = record.outputs.keys().eq(&derivation.outputs())
        && find_missing_source_record(context.store, derivation)?.is_none();
    for output in record.outputs.values() {
        is_finished = is_finished && context.store.outputs().acquire_for_use(&output.compute_id())?;
    }
    Ok(is_finished.then_some(record))
}

pub fn stage_builtin(context: &BuildContext, job: &Job, staging: &StagingDirectory) -> Result<StagedTree> {
    let request = BuiltinRequest {
        graph: context.graph,
        stage: job.stage,
        inputs: &job.inputs,
        has_record: job.record.is_some(),
        cancellation: &context.cancellation,
        report_download: &|bytes, total| (context.observer)(&Event::Downloaded { stage: job.stage, bytes, total }),
    };
    let staged = context.builtin_executor.stage_output(&request, staging)?;
    let derivation = &context.graph[job.stage];
    let changed_path = match &derivation.kind {
        Kind::Local(source) => {
            let is_changed = job.recorded_outputs().any(|planned| planned.digest != staged.tree().compute_digest());
            is_changed.then_some(&source.path)
        }
        Kind::Sysroot(SysrootSource::Path { path, .. }) => {
            let fields = KeyFields::compute(context.graph, derivation, |_| None, Some(sysroot::hash_path(path)?));
            (fields.as_ref() != Some(&job.key_fields)).then_some(path)
        }
        _ => None,
    };
    if let Some(path) = changed_path {
        let message = format!("{} changed while it was being read", path.display());
        bail!(Diagnostic::failure(message).hint("run the command again"));
    }
    Ok(staged)
}

fn build_builtin(context: &BuildContext, job: &Job) -> Result<BTreeMap<Name, Output>> {
    let derivation = &context.graph[job.stage];
    let staging = StagingDirectory::new(context.store)?;
    let staged = stage_builtin(context, job, &staging)?;
    if let Some(identity) = SourceIdentity::from_derivation(derivation).filter(|identity| identity.key != job.key)
        && let Some((_, blob)) = staged.tree().files().next()
    {
        context.store.records().add_record(&identity.create_record(*blob)?)?;
    }
    let output = context.store.outputs().commit_tree(
        derivation.name.clone(),
        staged,
        job.resolve_references(context.graph)?,
        None,
    )?;
    Ok([(Name::out(), output)].into())
}

pub fn run_action(
    context: &BuildContext,
    stage: StageId,
    action: &Action,
    conditions: BuildConditions,
    connect_jobserver: ConnectJobserver,
) -> Result<Attempt> {
    let directory = context.store.create_scratch_directory()?;
    let log = RefCell::new(LogWriter::default());
    let execution = ExecutionContext {
        conditions,
        work_directory: &directory,
        cancellation: &context.cancellation,
        write_log: &|bytes| {
            (context.observer)(&Event::Logged(stage, bytes));
            log.borrow_mut().append_bytes(bytes)
        },
        connect_jobserver,
    };
    let result = context.executor.execute_action(action, &execution);
    Ok(Attempt { directory, compressed_log: log.into_inner().finish_log()?, result })
}

fn build_script(
    context: &BuildContext,
    job: &Job,
    conditions: BuildConditions,
    connect_jobserver: ConnectJobserver,
) -> Result<BTreeMap<Name, Output>, FailureCause> {
    let start = Instant::now();
    let action = job.create_action(context.graph, context.options.default_timeouts)?;
    let mut attempt = run_action(context, job.stage, &action, conditions, connect_jobserver)?;
    if matches!(attempt.result, Err(ExecutionFailure::OutOfSpace { .. })) && context.options.build_dir.is_none() {
        (context.observer)(&Event::RetryingOnDisk(job.stage));
        let on_disk = BuildConditions { build_dir: BuildDir::Disk, ..conditions };
        attempt = run_action(context, job.stage, &action, on_disk, connect_jobserver)?;
    }
    let Attempt { directory, compressed_log, result } = attempt;
    context.store.logs().add_log(&job.key, compressed_log.clone())?;
    match result {
        Ok(staged) => Ok(commit_outputs(context, job, staged, start)?),
        Err(failure) => {
            let should_keep = context.options.keep_failed && !context.cancellation.is_cancelled();
            let keep_directory = || {
                let stage = context.identify_kept_stage(job.stage, job.key);
                context.store.kept_directories().keep_directory(directory, &context.graph[job.stage].name, &stage)
            };
            let kept_directory = should_keep.then(keep_directory).transpose()?;
            let failed = FailedAction { action, failure, compressed_log, kept_directory, is_rebuild: false };
            Err(FailureCause::Action(Box::new(failed)))
        }
    }
}

fn commit_outputs(
    context: &BuildContext,
    job: &Job,
    staged: StagedOutputs,
    start: Instant,
) -> Result<BTreeMap<Name, Output>> {
    let mut committed = BTreeMap::new();
    for (name, output) in staged.outputs {
        // Debug data is outside the closure.
        let refs = if *name == *DEBUG_OUTPUT { Default::default() } else { job.resolve_references(context.graph)? };
        let tree = StagedTree::from_staged(&output.directory, output.tree);
        let output_name = context.graph[job.stage].output_name(&name);
        committed
            .insert(name, context.store.outputs().commit_tree(output_name, tree, refs, Some(output.unstripped_size))?);
    }
    let build = LastBuild {
        fields: job.key_fields.clone(),
        conditions: staged.conditions,
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: staged.cpu_time.as_secs_f64(),
    };
    context.store.history().add_last_build(context.graph.label(job.stage), &build)?;
    Ok(committed)
}
