//! One pool of job tokens for all stages.
//!
//! A running stage holds one token, and its `make` takes more through pipes that only that stage has.
//! All of a stage's tokens therefore return to the pool when it ends, even if `make` was killed.
//!
//! A pipe does not show whether a reader is waiting. A free token is therefore offered to one client at a time, in
//! order of priority, and is withdrawn if the client does not read it.

use crate::sandbox::JobPipes;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::{
    io::{Read, Write},
    os::fd::AsFd,
    time::{Duration, Instant},
};

/// A `make` that is waiting for a token reads it much sooner than this.
const TOKEN_OFFER_TIMEOUT: Duration = Duration::from_millis(2);

struct JobserverClient {
    id: usize,
    priority: u64,
    pipes: JobPipes,
    /// The tokens written to its pipe and not returned, including one that is offered but not yet read.
    token_count: usize,
    offer_time: Option<Instant>,
}

impl JobserverClient {
    fn offer_token(&mut self) -> bool {
        let is_offered = self.offer_time.is_none() && self.pipes.offer_writer.write(b"+").is_ok();
        if is_offered {
            self.token_count += 1;
            self.offer_time = Some(Instant::now());
        }
        is_offered
    }

    fn withdraw_token(&mut self) -> bool {
        let has_offer = self.offer_time.take().is_some() && self.token_count > 0;
        let is_withdrawn = has_offer && matches!(self.pipes.offer_reader.read(&mut [0]), Ok(1));
        if is_withdrawn {
            self.token_count -= 1;
        }
        is_withdrawn
    }
}

pub struct Jobserver {
    free_count: usize,
    /// Sorted by descending priority.
    clients: Vec<JobserverClient>,
}

impl Jobserver {
    pub fn new(job_count: usize) -> Self {
        Self { free_count: job_count, clients: Vec::new() }
    }

    /// Acquires the token that a stage needs to start. Returns false if all tokens are in use.
    pub fn acquire_token(&mut self) -> bool {
        if self.free_count > 0 {
            self.free_count -= 1;
            return true;
        }
        self.clients.iter_mut().rev().any(JobserverClient::withdraw_token)
    }

    /// Releases a token from [`Self::acquire_token`], and all the tokens of the client `id`.
    pub fn release_tokens(&mut self, id: usize) {
        self.free_count += 1;
        self.disconnect_client(id);
    }

    /// Replaces any earlier client with the same `id`.
    pub fn connect_client(&mut self, id: usize, priority: u64, pipes: JobPipes) {
        self.disconnect_client(id);
        let index = self.clients.partition_point(|client| client.priority >= priority);
        self.clients.insert(index, JobserverClient { id, priority, pipes, token_count: 0, offer_time: None });
    }

    fn disconnect_client(&mut self, id: usize) {
        for client in self.clients.extract_if(.., |client| client.id == id) {
            self.free_count += client.token_count;
        }
    }

    /// Offers the free tokens. Returns the delay before the next call, if an offer may have to move to another client.
    pub fn offer_tokens(&mut self) -> Option<Duration> {
        for client in &mut self.clients {
            if self.free_count > 0 && client.offer_token() {
                self.free_count -= 1;
            }
        }
        let client_count = self.clients.len();
        for index in 0..client_count {
            let mut other_indexes = (1..client_count).map(|step| (index + step) % client_count);
            if self.clients[index].offer_time.is_some_and(|time| time.elapsed() >= TOKEN_OFFER_TIMEOUT)
                && let Some(next_index) = other_indexes.find(|&other| self.clients[other].offer_time.is_none())
                && self.clients[index].withdraw_token()
                && !self.clients[next_index].offer_token()
            {
                self.free_count += 1;
            }
        }
        let offer_count = self.clients.iter().filter(|client| client.offer_time.is_some()).count();
        (0 < offer_count && offer_count < client_count).then_some(TOKEN_OFFER_TIMEOUT)
    }

    /// Blocks until a client reads or returns a token, `wakeup` is readable, or `timeout` expires.
    pub fn poll_clients(&mut self, wakeup: impl AsFd, timeout: Duration) {
        let mut fds = vec![PollFd::new(wakeup.as_fd(), PollFlags::POLLIN)];
        for client in &self.clients {
            let offer_events = if client.offer_time.is_some() { PollFlags::POLLOUT } else { PollFlags::empty() };
            fds.push(PollFd::new(client.pipes.return_reader.as_fd(), PollFlags::POLLIN));
            fds.push(PollFd::new(client.pipes.offer_writer.as_fd(), offer_events));
        }
        let _ = poll(&mut fds, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX));
        let events: Vec<_> = fds[1..].iter().map(|fd| fd.any() == Some(true)).collect();

        for (client, &[has_returned, has_accepted]) in self.clients.iter_mut().zip(events.as_chunks().0) {
            if has_accepted {
                client.offer_time = None;
            }
            if has_returned && let Ok(byte_count) = client.pipes.return_reader.read(&mut [0; 256]) {
                // Extra bytes are ignored, so that a build cannot create tokens.
                let returned_count = byte_count.min(client.token_count);
                client.token_count -= returned_count;
                self.free_count += returned_count;
            }
        }
    }
}
