//! Draws the box, the hits and the progress bar.

use std::path::{Path, PathBuf};

use live_search::{Hit, Results, printable};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Gauge, Paragraph};

/// How much of a long line is shown before and after the match, in bytes.
const BEFORE_MATCH: usize = 40;
const AFTER_MATCH: usize = 1000;

pub(crate) struct View {
    root: PathBuf,
    /// The query whose hits have been scrolled.
    shown_query: String,
    first_hit: usize,
    page: u16,
}

impl View {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), shown_query: String::new(), first_hit: 0, page: 0 }
    }

    pub(crate) fn scroll_lines(&mut self, lines: isize) {
        self.first_hit = self.first_hit.saturating_add_signed(lines);
    }

    pub(crate) fn scroll_pages(&mut self, pages: isize) {
        self.scroll_lines(pages * self.page as isize);
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame<'_>, query: &str, results: &Results) {
        let problem = results.problems().next_back();
        let rows = [Length(3), Fill(1), Length(problem.is_some().into()), Length(1)];
        let [query_area, hits_area, problem_area, progress_area] = Layout::vertical(rows).areas(frame.area());

        self.draw_query(frame, query_area, query);
        self.draw_hits(frame, hits_area, results, results.query() != query);
        if let Some(problem) = problem {
            frame.render_widget(printable(problem).red(), problem_area);
        }
        frame.render_widget(progress(query, results), progress_area);
    }

    fn draw_query(&self, frame: &mut Frame<'_>, area: Rect, query: &str) {
        let border = Block::bordered()
            .title(format!(" Search {} ", printable(self.root.as_os_str().as_encoded_bytes())))
            .title_bottom(Line::from(" ↑↓ scroll · Ctrl-U clear · Esc quit ").right_aligned());
        let inside = border.inner(area);
        let query = Line::from(printable(query));
        let width = u16::try_from(query.width()).unwrap_or(u16::MAX);
        let hidden = width.saturating_sub(inside.width.saturating_sub(1));
        frame.render_widget(Paragraph::new(query).scroll((0, hidden)).block(border), area);
        frame.set_cursor_position((inside.x + (width - hidden), inside.y));
    }

    fn draw_hits(&mut self, frame: &mut Frame<'_>, area: Rect, results: &Results, is_stale: bool) {
        if self.shown_query != results.query() {
            results.query().clone_into(&mut self.shown_query);
            self.first_hit = 0;
        }
        self.page = area.height;
        self.first_hit = self.first_hit.min(results.hit_count().saturating_sub(self.page.into()));
        let hits = results.hits_from(self.first_hit).take(self.page.into());
        let rows: Text<'_> = hits.map(|hit| self.row(hit, results.query())).collect();
        frame.render_widget(if is_stale { rows.dim() } else { rows }, area);
    }

    fn row(&self, hit: &Hit, query: &str) -> Line<'static> {
        let path =
            hit.path().strip_prefix(&self.root).ok().filter(|path| path.file_name().is_some()).unwrap_or(hit.path());
        let start = memchr::memmem::find(hit.text(), query.as_bytes()).expect("a hit contains its query");
        let (before, after) =
            (hit.text()[..start].trim_ascii_start(), hit.text()[start + query.len()..].trim_ascii_end());
        let is_inside_character = |&at: &usize| before.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        let cut = (before.len().saturating_sub(BEFORE_MATCH)..).find(|at| !is_inside_character(at)).unwrap_or(0);
        Line::from(vec![
            printable(path.as_os_str().as_encoded_bytes()).magenta(),
            format!(":{}: ", hit.line()).green(),
            if cut > 0 { "…" } else { "" }.dim(),
            printable(&before[cut..]).into(),
            printable(query).bold().yellow(),
            printable(&after[..after.len().min(AFTER_MATCH)]).into(),
        ])
    }
}

fn progress(query: &str, results: &Results) -> Gauge<'static> {
    let gauge = Gauge::default().gauge_style(Style::new().blue());
    if results.query() == query {
        gauge.ratio(results.progress().into()).label(results.to_string())
    } else {
        gauge.label("typing…")
    }
}
