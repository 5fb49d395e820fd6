//~ expected `()`, found `Result<(), std::io::Error>`

use flowline::prelude::*;

pub async fn save(mut file: impl std::io::Write) {
    flow_of([1]).collect(async |n| writeln!(file, "{n}")).await;
}
