//~ never removes its callback
//~ sender.await_close(

use flowline::prelude::*;

pub fn rows() {
    let _ = callback_flow(async |sender: Sender<u8>| drop(sender));
}
