//! A list to choose from, which typing narrows.

use crossterm::event::{Event, KeyCode};
use ratatui::layout::Rect;
use runjury_model::text;

use super::{Input, OverlayOutcome};
use crate::tui::screen::Reply;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Cursor, Focus, Row, split_top};

/// With no more choices than this, a digit picks one.
const MAX_NUMBERED: usize = 9;
const MAX_ROWS: usize = 40;
const MAX_PASTED_COLUMNS: usize = 200;
/// The rank of the "new name" row: after matches in a label, and before matches in a detail.
const NEW_NAME_RANK: u8 = 3;
/// The lines below the list, for a detail that its row cuts short.
const DETAIL_LINES: u16 = 2;

/// A value to pick, with its label and detail.
pub struct Choice<T> {
    wording: Wording,
    value: T,
}

impl<T> Choice<T> {
    pub fn new(label: impl ToString, detail: impl ToString, value: T) -> Self {
        let wording = Wording {
            label: label.to_string(),
            detail: detail.to_string(),
        };
        Self { wording, value }
    }
}

struct Wording {
    label: String,
    detail: String,
}

impl Wording {
    /// How well this matches the typed text, lowest best. The worst match is the typed letters in order, with gaps.
    fn rank(&self, typed: &str) -> Option<u8> {
        let label = plain(&self.label);
        let holds_all = |text: &str| typed.split_whitespace().all(|word| text.contains(word));
        if label == typed {
            Some(0)
        } else if label.starts_with(typed) {
            Some(1)
        } else if holds_all(&label) {
            Some(2)
        } else {
            if holds_all(&format!("{label} {}", plain(&self.detail))) {
                return Some(NEW_NAME_RANK + 1);
            }
            let mut letters = label.chars();
            let is_abbreviation = typed
                .chars()
                .all(|wanted| wanted == ' ' || letters.any(|letter| letter == wanted));
            is_abbreviation.then_some(NEW_NAME_RANK + 2)
        }
    }
}

/// Normalises text for matching, so that `semantic_error` finds "Semantic error".
fn plain(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

type Create = Box<dyn Fn(&str) -> Reply>;

pub struct Picker {
    choices: Vec<Wording>,
    pick: Box<dyn Fn(usize) -> Reply>,
    pub(super) create: Option<Create>,
    typed: String,
    /// The indexes of the choices that fit what was typed. `None` is the typed name itself.
    shown: Vec<Option<usize>>,
    cursor: Cursor,
    detail_area: Rect,
}

impl Picker {
    pub fn new<T: 'static>(choices: Vec<Choice<T>>, pick: impl Fn(&T) -> Reply + 'static) -> Self {
        let (choices, values): (Vec<_>, Vec<_>) = choices
            .into_iter()
            .map(|choice| (choice.wording, choice.value))
            .unzip();
        Self {
            shown: (0..choices.len()).map(Some).collect(),
            create: None,
            choices,
            pick: Box::new(move |index| pick(&values[index])),
            typed: String::new(),
            cursor: Cursor::default(),
            detail_area: Rect::default(),
        }
    }

    fn is_numbered(&self) -> bool {
        self.choices.len() <= MAX_NUMBERED && self.typed.is_empty()
    }

    pub(super) fn handle(&mut self, input: &Input<'_>) -> OverlayOutcome {
        if let Event::Paste(pasted) = input.event {
            self.typed += &text::clean_line(pasted, MAX_PASTED_COLUMNS);
            self.narrow();
        }
        match (input.code, input.action) {
            (Some(KeyCode::Enter), _) => return self.pick(self.cursor.at),
            (Some(KeyCode::Char(digit @ '1'..='9')), _) if self.is_numbered() => {
                return self.pick(digit as usize - '1' as usize);
            }
            (Some(KeyCode::Char(c)), _) => {
                self.typed.push(c);
                self.narrow();
            }
            (Some(KeyCode::Backspace), _) => {
                self.typed.pop();
                self.narrow();
            }
            (_, Some(action)) => _ = self.cursor.follow(action, self.shown.len()),
            (_, None) => {}
        }
        OverlayOutcome::StaysOpen
    }

    fn pick(&self, row: usize) -> OverlayOutcome {
        match (self.shown.get(row), &self.create) {
            (Some(&Some(index)), _) => OverlayOutcome::Submitted((self.pick)(index)),
            (Some(None), Some(create)) => OverlayOutcome::Submitted(create(self.typed.trim())),
            _ => OverlayOutcome::StaysOpen,
        }
    }

    fn narrow(&mut self) {
        let typed = plain(&self.typed);
        let ranked = self
            .choices
            .iter()
            .enumerate()
            .filter_map(|(index, choice)| Some((choice.rank(&typed)?, Some(index))));
        let mut ranked: Vec<_> = ranked.collect();
        if self.create.is_some()
            && !typed.trim().is_empty()
            && ranked.iter().all(|&(rank, _)| rank > 0)
        {
            ranked.push((NEW_NAME_RANK, None));
        }
        ranked.sort_unstable();
        self.shown = ranked.into_iter().map(|(_, index)| index).collect();
        self.cursor.at = 0;
    }

    pub fn title(&self, title: &str) -> String {
        if self.create.is_some() {
            format!("{title} (type to find or add one): {}", self.typed)
        } else if self.is_numbered() {
            title.into()
        } else {
            format!("{title} (type to narrow): {}", self.typed)
        }
    }

    pub fn height(&self) -> u16 {
        (self.choices.len() + usize::from(self.create.is_some())).min(MAX_ROWS) as u16
            + DETAIL_LINES
    }

    pub fn lay_out(&mut self, area: Rect) {
        let (list, below) = split_top(area, area.height.saturating_sub(DETAIL_LINES));
        self.cursor.fit(list, self.shown.len());
        self.detail_area = below;
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        let columns = usize::from(self.cursor.area.width);
        let widest = self
            .shown
            .iter()
            .flatten()
            .map(|&index| text::width(&self.choices[index].label))
            .max();
        let label_width = widest.unwrap_or(0).min(columns * 2 / 3);
        canvas.list(&self.cursor, Focus::Here, |row| {
            let Some(index) = self.shown[row] else {
                return Row::of(format!("new: {}", self.typed), Tone::Accent);
            };
            let Wording { label, detail } = &self.choices[index];
            let number = if self.is_numbered() {
                format!("{} ", row + 1)
            } else {
                String::new()
            };
            Row::of(number, Tone::Accent)
                .cell(label, label_width + 1, Tone::Plain)
                .put(detail, Tone::Dim)
        });

        if self.shown.is_empty() {
            let advice = if self.create.is_some() {
                "Type a name."
            } else {
                "Nothing fits that."
            };
            canvas.row(self.cursor.area, 0, Row::of(advice, Tone::Dim));
        }
        let Some(&Some(focused)) = self.shown.get(self.cursor.at) else {
            return;
        };
        let detail = &self.choices[focused].detail;
        if text::width(detail) + label_width + 4 > columns {
            canvas.paragraph(self.detail_area, "", detail, Tone::Accent);
        }
    }
}
