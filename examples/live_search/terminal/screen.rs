//! The front end on a terminal: keys in, frames out.

use std::io;
use std::path::Path;
use std::time::Duration;

use crossterm::event::{EventStream, KeyCode, KeyEvent, KeyModifiers};
use flowline::prelude::*;
use live_search::LiveSearch;

use crate::view::View;

/// Results change far more often than this; the state flow skips those in between.
const FRAME: Duration = Duration::from_millis(16);

pub(crate) fn run(search: &LiveSearch, root: &Path) -> io::Result<()> {
    let mut terminal = ratatui::try_init()?;
    let mut view = View::new(root);

    // Any other event, such as a resize, is a `None`: it only asks for a frame.
    let keys = from_try_stream(EventStream::new()).map(|event| event.as_key_press_event());
    let changes = search.results().on_each_async(async |_| delay(FRAME).await).map(|_| None);
    let frames = keys.merge(changes).take_while(|key| !key.is_some_and(is_quit)).try_collect(async |key| {
        if let Some(key) = key {
            press(key, search, &mut view);
        }
        terminal.draw(|frame| view.draw(frame, &search.query(), &search.results().value())).map(drop)
    });
    let outcome = run_blocking(frames);
    ratatui::try_restore().and(outcome)
}

fn is_quit(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || (key.modifiers == KeyModifiers::CONTROL && matches!(key.code, KeyCode::Char('c' | 'd')))
}

fn press(key: KeyEvent, search: &LiveSearch, view: &mut View) {
    // Windows reports AltGr, which types characters, as both.
    let is_shortcut = key.modifiers.contains(KeyModifiers::CONTROL) != key.modifiers.contains(KeyModifiers::ALT);
    let mut query = search.query();
    match (key.code, is_shortcut) {
        (KeyCode::Char(letter), false) => query.push(letter),
        (KeyCode::Char('u'), true) => query.clear(),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(query.pop()),
        (KeyCode::Up, _) => view.scroll_lines(-1),
        (KeyCode::Down, _) => view.scroll_lines(1),
        (KeyCode::PageUp, _) => view.scroll_pages(-1),
        (KeyCode::PageDown, _) => view.scroll_pages(1),
        (KeyCode::Home, _) => view.scroll_lines(isize::MIN),
        (KeyCode::End, _) => view.scroll_lines(isize::MAX),
        _ => {}
    }
    search.set_query(query);
}
