//! The one scheduler loop. It runs the tasks of a [`Workload`] on threads, by priority, as resources become free.

use crate::{
    executor::{Cancellation, Jobserver},
    model::{Derivation, Kind, StageId},
    sandbox::JobPipes,
};
use anyhow::Result;
use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    io::{Read, Write},
    os::unix::net::UnixStream,
    sync::{Arc, mpsc},
    thread::Scope,
    time::{Duration, Instant},
};

pub const MAX_CONNECTIONS: usize = 8;
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(50);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What a task occupies while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Connection,
    JobToken,
}

impl Resource {
    pub fn for_building(derivation: &Derivation) -> Self {
        if matches!(derivation.kind, Kind::Fetch(_)) { Self::Connection } else { Self::JobToken }
    }
}

/// Ordered by priority, and then by position in the recipes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReadyStage {
    priority: u64,
    stage: Reverse<StageId>,
    resource: Resource,
}

impl ReadyStage {
    pub fn new(stage: StageId, resource: Resource, priority: u64) -> Self {
        Self { priority, stage: Reverse(stage), resource }
    }
}

/// Registers a sandbox with the jobserver, so that its `make` can take more tokens.
pub type ConnectJobserver<'a> = &'a dyn Fn(JobPipes);

/// The part of a stage that runs on a worker thread.
pub type Work<'a, T> = Box<dyn FnOnce(ConnectJobserver) -> T + Send + 'a>;

/// A source of tasks. All methods are called on the scheduler's thread.
pub trait Workload<'a> {
    type Completion: Send + 'a;

    /// Returns the stages that have become ready since the last call.
    fn take_ready_stages(&mut self) -> Result<Vec<ReadyStage>>;

    /// Called once the stage's resource is reserved. `None` means that it is locked, and must be tried again later.
    fn start_stage(&mut self, stage: StageId) -> Result<Option<Work<'a, Self::Completion>>>;

    fn finish_stage(&mut self, stage: StageId, completion: Self::Completion) -> Result<()>;

    /// If true, no more stages start, but running ones are not cancelled.
    fn is_draining(&self) -> bool {
        false
    }

    fn report_progress(&self) {}
}

/// Returns when no task is running and none can start. An error from `workload` cancels the running tasks.
pub fn run_workload<'a>(workload: &mut impl Workload<'a>, job_count: usize, cancellation: &Cancellation) -> Result<()> {
    std::thread::scope(|scope| {
        Scheduler::new(scope, job_count)?.run(workload, cancellation).inspect_err(|_| cancellation.cancel())
    })
}

enum Message<T> {
    Connected(ReadyStage, JobPipes),
    Completed(ReadyStage, T),
}

struct Scheduler<'scope, 'env, T> {
    scope: &'scope Scope<'scope, 'env>,
    jobserver: Jobserver,
    connection_count: usize,
    running_count: usize,
    connection_queue: BinaryHeap<ReadyStage>,
    token_queue: BinaryHeap<ReadyStage>,
    locked_stages: Vec<ReadyStage>,
    sender: mpsc::Sender<Message<T>>,
    receiver: mpsc::Receiver<Message<T>>,
    /// A byte follows each message, so that one `poll` covers messages and tokens.
    wakeup_writer: Arc<UnixStream>,
    wakeup_reader: UnixStream,
}

impl<'scope, 'env, T: Send + 'scope> Scheduler<'scope, 'env, T> {
    fn new(scope: &'scope Scope<'scope, 'env>, job_count: usize) -> Result<Self> {
        let (wakeup_writer, wakeup_reader) = UnixStream::pair()?;
        wakeup_reader.set_nonblocking(true)?;
        let (sender, receiver) = mpsc::channel();
        Ok(Self {
            scope,
            jobserver: Jobserver::new(job_count),
            connection_count: 0,
            running_count: 0,
            connection_queue: BinaryHeap::new(),
            token_queue: BinaryHeap::new(),
            locked_stages: Vec::new(),
            sender,
            receiver,
            wakeup_writer: Arc::new(wakeup_writer),
            wakeup_reader,
        })
    }

    fn run<'a: 'scope>(
        &mut self,
        workload: &mut impl Workload<'a, Completion = T>,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let mut next_retry = Instant::now();
        let mut next_report = Instant::now();
        loop {
            let mut ready_stages = workload.take_ready_stages()?;
            let may_start = !workload.is_draining() && !cancellation.is_cancelled();
            if may_start {
                if Instant::now() >= next_retry {
                    next_retry = Instant::now() + LOCK_RETRY_INTERVAL;
                    ready_stages.append(&mut self.locked_stages);
                }
                ready_stages.into_iter().for_each(|ready| self.queue_mut(ready.resource).push(ready));
                self.start_queued_stages(workload)?;
            }
            if self.running_count == 0 && (!may_start || self.locked_stages.is_empty()) {
                return Ok(());
            }
            if Instant::now() >= next_report {
                next_report = Instant::now() + PROGRESS_INTERVAL;
                workload.report_progress();
            }
            self.wait_for_activity(may_start);
            self.process_messages(workload)?;
        }
    }

    fn queue_mut(&mut self, resource: Resource) -> &mut BinaryHeap<ReadyStage> {
        match resource {
            Resource::Connection => &mut self.connection_queue,
            Resource::JobToken => &mut self.token_queue,
        }
    }

    fn reserve_resource(&mut self, resource: Resource) -> bool {
        if resource == Resource::JobToken {
            return self.jobserver.acquire_token();
        }
        let is_free = self.connection_count < MAX_CONNECTIONS;
        if is_free {
            self.connection_count += 1;
        }
        is_free
    }

    fn release_resource(&mut self, ReadyStage { stage: Reverse(stage), resource, .. }: ReadyStage) {
        match resource {
            Resource::Connection => self.connection_count -= 1,
            Resource::JobToken => self.jobserver.release_tokens(stage.0),
        }
    }

    fn start_queued_stages<'a: 'scope>(&mut self, workload: &mut impl Workload<'a, Completion = T>) -> Result<()> {
        for resource in [Resource::Connection, Resource::JobToken] {
            while !self.queue_mut(resource).is_empty()
                && self.reserve_resource(resource)
                && let Some(ready) = self.queue_mut(resource).pop()
            {
                if let Some(work) = workload.start_stage(ready.stage.0)? {
                    self.spawn_worker(ready, work)?;
                } else {
                    self.release_resource(ready);
                    self.locked_stages.push(ready);
                }
            }
        }
        Ok(())
    }

    fn spawn_worker(&mut self, ready: ReadyStage, work: Work<'scope, T>) -> Result<()> {
        let sender = self.sender.clone();
        let wakeup_writer = self.wakeup_writer.clone();
        std::thread::Builder::new().spawn_scoped(self.scope, move || {
            // Sending fails only if the scheduler has already returned an error.
            let send_message = |message| {
                let _ = sender.send(message);
                let _ = (&*wakeup_writer).write(b"!");
            };
            let completion = work(&|pipes| send_message(Message::Connected(ready, pipes)));
            send_message(Message::Completed(ready, completion));
        })?;
        self.running_count += 1;
        Ok(())
    }

    fn wait_for_activity(&mut self, may_start: bool) {
        // A queued stage has precedence over the running ones for a token that is returned.
        let is_token_awaited = may_start && !self.token_queue.is_empty();
        let offer_timeout = if is_token_awaited { None } else { self.jobserver.offer_tokens() };
        let idle_timeout = if self.locked_stages.is_empty() { PROGRESS_INTERVAL } else { LOCK_RETRY_INTERVAL };
        self.jobserver.poll_clients(&self.wakeup_reader, offer_timeout.unwrap_or(idle_timeout));
        let _ = self.wakeup_reader.read(&mut [0; 256]);
    }

    fn process_messages<'a>(&mut self, workload: &mut impl Workload<'a, Completion = T>) -> Result<()> {
        while let Ok(message) = self.receiver.try_recv() {
            match message {
                Message::Connected(ReadyStage { stage: Reverse(stage), priority, .. }, pipes) => {
                    self.jobserver.connect_client(stage.0, priority, pipes);
                }
                Message::Completed(ready, completion) => {
                    self.running_count -= 1;
                    self.release_resource(ready);
                    workload.finish_stage(ready.stage.0, completion)?;
                }
            }
        }
        Ok(())
    }
}
