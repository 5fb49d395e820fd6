//~ StartOnce::Eagerly

use flowline::prelude::*;
use std::time::Duration;

pub fn share(scope: &Scope, feed: OnceBoxFlow<u32>) -> SharedFlow<u32> {
    feed.share_in(scope, SharingStarted::while_subscribed(Duration::ZERO), 0)
}
