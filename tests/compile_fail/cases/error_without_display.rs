//~ `Offline` cannot be the error of a flow
//~ an error must implement `Display`

use flowline::prelude::*;

pub struct Offline;

pub fn rows() {
    let _ = failing::<u8, _>(Offline);
}
