//~ cannot be sent between threads safely
//~ Without `Send`, use `boxed_local`

use flowline::prelude::*;

pub fn rows() {
    let _ = flow_of([std::rc::Rc::new(1)]).boxed();
}
