//! The overlays that take text.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use runjury_model::text;

use super::{Completion, Input, OverlayOutcome};
use crate::tui::screen::Reply;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Row, split_left, split_top};

const MAX_ERROR_LINES: usize = 6;
const MAX_PASTED_COLUMNS: usize = 2000;

/// One line of text, with the reason why the last try was refused.
pub struct Prompt {
    input: TextArea<'static>,
    error: Option<String>,
    pub completion: Option<Completion>,
    submit: Box<dyn Fn(&str) -> Reply>,
}

impl Prompt {
    pub fn new(text: &str, submit: impl Fn(&str) -> Reply + 'static) -> Self {
        Self {
            input: text_area(text),
            error: None,
            completion: None,
            submit: Box::new(submit),
        }
    }

    pub(super) fn handle(&mut self, input: &Input<'_>) -> OverlayOutcome {
        if input.code == Some(KeyCode::Enter) {
            return OverlayOutcome::Submitted((self.submit)(self.input.lines().join(" ").trim()));
        }
        if let Some(completion) = &mut self.completion
            && let Some(code @ (KeyCode::Tab | KeyCode::Up | KeyCode::Down)) = input.code
        {
            let line = match code {
                KeyCode::Up => Some(completion.recall(1)),
                KeyCode::Down => Some(completion.recall(-1)),
                _ => completion.complete(),
            };
            if let Some(line) = line {
                self.input = text_area(&line);
            }
            return OverlayOutcome::StaysOpen;
        }
        match input.event {
            Event::Paste(pasted) => {
                _ = self
                    .input
                    .insert_str(text::clean_line(pasted, MAX_PASTED_COLUMNS))
            }
            // Ctrl-U clears the line, as in a shell. The text area would treat it as undo.
            Event::Key(key)
                if key.code == KeyCode::Char('u') && key.modifiers == KeyModifiers::CONTROL =>
            {
                self.input = text_area("")
            }
            Event::Key(key) => _ = self.input.input(*key),
            _ => {}
        }
        if let Some(completion) = &mut self.completion {
            completion.retype(&self.input.lines().join(" "));
        }
        OverlayOutcome::StaysOpen
    }

    pub fn refuse(&mut self, error: String) {
        self.error = Some(error);
    }

    fn rows_above(&self, width: u16) -> Vec<Row> {
        let mut rows = self
            .completion
            .as_ref()
            .map_or(Vec::new(), |completion| completion.rows(width.into()));
        if let Some(error) = &self.error {
            rows.extend(
                Row::wrapped(error, width.into(), Tone::Warn)
                    .into_iter()
                    .take(MAX_ERROR_LINES),
            );
        }
        rows
    }

    pub fn height(&self, width: u16) -> u16 {
        1 + self.rows_above(width).len() as u16
    }

    pub fn draw(&self, title: &str, canvas: &mut Canvas<'_>, frame: Rect) {
        let (above, line) = split_top(frame, frame.height.saturating_sub(1));
        canvas.rows(above, self.rows_above(frame.width));
        let (label, field) = split_left(line, text::width(title) as u16 + 2);
        canvas.row(label, 0, Row::of(format!("{title}:"), Tone::Accent));
        draw_text_area(&self.input, canvas, field);
    }
}

/// Several lines of text.
pub struct Note {
    input: TextArea<'static>,
    save: Box<dyn FnOnce(String) -> Reply>,
}

impl Note {
    pub fn new(text: &str, save: impl FnOnce(String) -> Reply + 'static) -> Self {
        let mut input = text_area(text);
        input.set_wrap_mode(WrapMode::WordOrGlyph);
        Self {
            input,
            save: Box::new(save),
        }
    }

    pub(super) fn handle(&mut self, input: &Input<'_>) {
        match input.event {
            Event::Paste(pasted) => _ = self.input.insert_str(text::clean(pasted)),
            Event::Key(key) => _ = self.input.input(*key),
            _ => {}
        }
    }

    pub fn save(self) -> Reply {
        (self.save)(self.input.lines().join("\n").trim().into())
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        draw_text_area(&self.input, canvas, area);
    }
}

fn text_area(text: &str) -> TextArea<'static> {
    let mut input = TextArea::from(text::clean(text).split('\n'));
    input.set_cursor_line_style(Style::new());
    input.move_cursor(CursorMove::Bottom);
    input.move_cursor(CursorMove::End);
    input
}

fn draw_text_area(input: &TextArea<'_>, canvas: &mut Canvas<'_>, area: Rect) {
    if area.width > 2 && area.height > 0 {
        input.render(area, canvas.buffer);
    }
}
