//~ expected `Result<_, Error>`, found `Result<u8, ParseIntError>`

use flowline::prelude::*;

pub fn parsed(lines: BoxFlow<String, std::io::Error>) {
    let _ = lines.try_map(|line| line.parse::<u8>());
}
