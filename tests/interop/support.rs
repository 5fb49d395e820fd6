pub(crate) use crate::common::*;
use flowline::prelude::*;

pub(crate) type TextLog = EventLog<String>;

impl TextLog {
    pub(crate) fn push_text(&self, event: impl ToString) {
        self.push(event.to_string());
    }

    /// A guard whose cleanup suspends, and then logs `cleaned`.
    pub(crate) fn cleanup(&self) -> impl Send + use<> {
        finally(self.clone(), async |log| {
            delay(ms(1)).await;
            log.push_text("cleaned");
        })
    }
}
