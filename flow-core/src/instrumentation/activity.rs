//! Derives a job's current activity and its start time from the job's transitions.

use super::Activity;
use super::Activity::{Queued, Running, Suspended};
use crate::time::Instant;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JobTransition {
    /// It exists, and has no task.
    Created,
    Woken,
    /// With a token that no other poll has at the same time.
    PollBegan(usize),
    /// It may arrive late: once a job is suspended, another thread can wake it and begin its next poll.
    PollEnded(usize),
    Ended,
}

/// The activity that a job has left, with its duration, and the one that it has entered.
type Change = (Option<(Activity, Duration)>, Option<Activity>);

pub(super) struct Activities {
    began: Instant,
    jobs: BTreeMap<usize, Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    activity: Activity,
    since: Instant,
    /// The token of the poll that is running.
    poll: Option<usize>,
    is_woken_in_poll: bool,
}

impl Activities {
    pub(super) fn since(began: Instant) -> Self {
        Self { began, jobs: BTreeMap::new() }
    }

    pub(super) fn of(&self, job: usize) -> (Option<Activity>, Instant) {
        self.jobs.get(&job).map_or((None, self.began), |entry| (Some(entry.activity), entry.since))
    }

    pub(super) fn apply(&mut self, job: usize, transition: JobTransition, now: Instant) -> Option<Change> {
        let entry = self.jobs.get_mut(&job);
        let left = entry.as_ref().map(|entry| (entry.activity, now - entry.since));
        let (activity, poll) = match (transition, entry) {
            (JobTransition::Ended, _) => {
                // Only a wake-up ends a suspension: a wait for children or for a scope's owner is not one.
                let left = left.filter(|(activity, _)| *activity != Suspended);
                return self.jobs.remove(&job).map(|_| (left, None));
            }
            (JobTransition::Created, None) => (Suspended, None),
            (JobTransition::Woken, None | Some(Entry { activity: Suspended, .. })) => (Queued, None),
            (JobTransition::Woken, Some(entry @ Entry { activity: Running, .. })) => {
                entry.is_woken_in_poll = true;
                return None;
            }
            (JobTransition::PollBegan(token), _) => (Running, Some(token)),
            (JobTransition::PollEnded(token), Some(entry)) if entry.poll == Some(token) => {
                (if entry.is_woken_in_poll { Queued } else { Suspended }, None)
            }
            _ => return None,
        };
        self.jobs.insert(job, Entry { activity, since: now, poll, is_woken_in_poll: false });
        Some((left, Some(activity)))
    }
}
