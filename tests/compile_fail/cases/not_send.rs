//~ `Rc<i32>` cannot be sent between threads safely
//~ `step` is used within this closure

use flowline::prelude::*;

pub fn rows() {
    let step = std::rc::Rc::new(1);
    let _ = flow_of([1]).map_async(async move |n| n + *step).flow_on(dispatchers::io());
}
