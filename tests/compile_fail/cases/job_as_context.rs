//~ Job: Into<JobContext>

use flowline::prelude::*;

pub fn rows(job: Job) {
    let _ = flow_of([1]).flow_on(job);
}
