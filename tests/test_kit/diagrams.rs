//! Draws the marble diagrams of `docs/diagrams.md` from real runs. `UPDATE_DIAGRAMS=1` rewrites the page.

use crate::*;
use flowline::prelude::*;
use flowline::test::{marbles, now, run_test};
use std::{env, fs};

const PAGE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/diagrams.md");

/// The events of each millisecond.
type Timeline = Vec<Vec<String>>;

fn record_timeline<T: ToString, E: Failure>(flow: impl Flow<Item = T, Error = E>) -> Timeline {
    let mut timeline = Timeline::new();
    run_test(flow.materialize().for_each(|event| {
        timeline.resize(now().as_millis() as usize + 1, Vec::new());
        timeline.last_mut().unwrap().push(match event {
            Notification::Value(value) => value.to_string(),
            Notification::Done => "|".to_owned(),
            _ => "#".to_owned(),
        });
    }));
    timeline
}

fn draw_diagram(code: &str, rows: &[(&str, Timeline)]) -> String {
    let format_cell = |events: &Vec<String>| if events.is_empty() { "-".to_owned() } else { events.join(",") };
    let get_width = |index: usize| rows.iter().filter_map(|(_, row)| Some(format_cell(row.get(index)?).len())).max();
    let mut text = format!("{}\n\n", Vec::from_iter(code.split_whitespace()).join(" "));
    for (name, timeline) in rows {
        let cells = timeline
            .iter()
            .enumerate()
            .map(|(index, events)| format!(" {:width$}", format_cell(events), width = get_width(index).unwrap()));
        text += format!("{name:>7} {}", String::from_iter(cells)).trim_end();
        text += "\n";
    }
    text
}

fn format_chunk(chunk: Vec<char>) -> String {
    format!("[{}]", String::from_iter(chunk))
}

/// For each line, the title of its section and its diagram.
macro_rules! draw_diagrams {
    ($($title:ident: $($input:ident = $marbles:literal),* => $flow:expr $(=> $format:expr)?;)+) => {
        [$({
            $(let $input = marbles::<char>($marbles);)*
            let rows = [
                $((stringify!($input), record_timeline($input.clone())),)*
                ("result", record_timeline($flow $(.map($format))?)),
            ];
            (stringify!($title), draw_diagram(stringify!($flow), &rows))
        }),+]
    };
}

#[test]
fn the_manual_shows_what_the_operators_do() {
    let join = |left: &char, right: &char| format!("{left}{right}");
    let load = |key: char| interval(ms(2)).take(2).map(move |index| format!("{key}{index}"));
    let diagrams = draw_diagrams! {
        interval: => interval(ms(3)).take(4);
        delayed: source = "a-bc--d|" => source.delayed(ms(3));
        debounce: source = "abc----d----ef|" => source.debounce(ms(3));
        sample: source = "-abc-d-------e|" => source.sample(ms(4));
        sample_by_signal: source = "ab-----c-d-e|", signal = "---x-x----x---|" => source.sample_by_signal(signal);
        throttle_first: source = "abc--d-e--f|" => source.throttle_first(ms(4));
        throttle_latest: source = "abc--d-------ef|" => source.throttle_latest(ms(4));
        timeout: source = "a-b--c------d|" => source.timeout(ms(4));
        chunked_by_time: source = "-ab--c-------d|" => source.chunked_by_time(ms(4)) => format_chunk;
        chunked_with_timeout: source = "--ab-----cdef-|" => source.chunked_with_timeout(3, ms(4)) => format_chunk;
        chunked_by_signal: source = "ab-----c-d-e|", signal = "---x-x----x---|" => source.chunked_by_signal(signal) => format_chunk;
        concat: first = "a-b|", second = "-1-2|" => first.concat(second);
        merge: first = "a---b--c|", second = "--1--2----3|" => first.merge(second);
        zip: first = "a-b-c----d-|", second = "---1---2-----3|" => first.zip(second, |a, b| join(&a, &b));
        combine: first = "a---b----c|", second = "--1---2-3---|" => first.combine(second, join);
        with_latest_from: first = "a---b----c|", second = "--1---2-3---|" => first.with_latest_from(second, |a, b| join(&a, b));
        race: first = "---a-b-c|", second = "-1----2---|" => first.race(second);
        take_until: source = "a-b-c-d-e|", signal = "-----x|" => source.take_until(signal);
        drop_until: source = "a-b-c-d-e|", signal = "-----x|" => source.drop_until(signal);
        flat_map_concat: source = "a--b------c|" => source.flat_map_concat(load);
        flat_map_merge: source = "a--b------c|" => source.flat_map_merge(4, load);
        flat_map_latest: source = "a--b------c|" => source.flat_map_latest(load);
        flat_map_first: source = "a--b------c|" => source.flat_map_first(load);
    };
    let page = fs::read_to_string(PAGE_PATH).unwrap();
    assert_eq!(page.matches("```text").count(), diagrams.len());
    let mut expected = page.clone();
    for (title, diagram) in diagrams {
        let section = expected.find(&format!("### `{title}`\n")).expect(title);
        let start = section + expected[section..].find("```text\n").unwrap() + "```text\n".len();
        expected.replace_range(start..start + expected[start..].find("```").unwrap(), &diagram);
    }
    if env::var_os("UPDATE_DIAGRAMS").is_some() {
        return fs::write(PAGE_PATH, expected).unwrap();
    }
    assert!(page == expected, "the page is outdated: run this test with UPDATE_DIAGRAMS=1");
}
