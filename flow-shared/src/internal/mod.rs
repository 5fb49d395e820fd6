//! What state flows and shared flows have in common.

pub(crate) mod next_value;
pub(crate) mod sender_count;
pub(crate) mod statics;
pub(crate) mod stored_value;
pub(crate) mod subscriber_lock;
pub(crate) mod subscriber_slots;
