//! What opens over a screen and takes the keys: a prompt, a note, a picker or a page of text.

use std::rc::Rc;

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEventKind};
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, Clear, Widget};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::action::Action;
use super::app::App;
use super::keymap::Lookup;
use super::theme::Tone;
use super::widgets::{Canvas, Cursor, Outline, Reader, Row, split_left, split_top};
use crate::ratings::{Edit, Item};
use crate::store::{Answer, Slot};
use crate::text;

/// With no more choices than this, a digit picks one. With more, typing narrows them down.
const NUMBERED: usize = 9;

type Deed = Rc<dyn Fn(&mut App) -> Result<()>>;
type Submit = Rc<dyn Fn(&mut App, &str) -> Result<()>>;

pub struct Choice {
    label: String,
    detail: String,
    deed: Deed,
}

impl Choice {
    pub fn new(
        label: impl ToString,
        detail: impl ToString,
        deed: impl Fn(&mut App) -> Result<()> + 'static,
    ) -> Self {
        Self { label: label.to_string(), detail: detail.to_string(), deed: Rc::new(deed) }
    }
}

pub struct Overlay {
    title: String,
    kind: Kind,
    frame: Rect,
}

enum Kind {
    Prompt { input: TextArea<'static>, error: Option<String>, submit: Submit },
    Note { input: TextArea<'static>, item: Item, slot: Slot },
    Picker { choices: Vec<Choice>, typed: String, cursor: Cursor },
    Page(Reader),
}

fn text_area(text: &str) -> TextArea<'static> {
    let mut input = TextArea::from(text::clean(text).split('\n'));
    input.set_cursor_line_style(Style::new());
    input.move_cursor(CursorMove::Bottom);
    input.move_cursor(CursorMove::End);
    input
}

/// The choices that hold every typed word, those whose name starts with it first.
fn narrowed<'a>(choices: &'a [Choice], typed: &str) -> Vec<&'a Choice> {
    let typed = typed.to_lowercase();
    let holds = |choice: &&Choice| {
        typed
            .split_whitespace()
            .all(|word| format!("{} {}", choice.label, choice.detail).to_lowercase().contains(word))
    };
    let mut found: Vec<_> = choices.iter().filter(holds).collect();
    found.sort_by_key(|choice| (choice.label != typed, !choice.label.to_lowercase().starts_with(&typed)));
    found
}

impl App {
    fn open_overlay(&mut self, title: &str, kind: Kind) {
        self.overlay = Some(Overlay { title: text::clean_line(title, 200), kind, frame: Rect::default() });
    }

    /// An error from `submit` is shown above the prompt, which stays open.
    pub fn prompt(
        &mut self,
        title: &str,
        text: &str,
        submit: impl Fn(&mut Self, &str) -> Result<()> + 'static,
    ) {
        self.open_overlay(
            title,
            Kind::Prompt { input: text_area(text), error: None, submit: Rc::new(submit) },
        );
    }

    pub fn pick(&mut self, title: &str, choices: Vec<Choice>) {
        self.open_overlay(title, Kind::Picker { choices, typed: String::new(), cursor: Cursor::default() });
    }

    pub fn show_page(&mut self, title: &str, outline: Outline) {
        self.open_overlay(title, Kind::Page(outline.into()));
    }

    pub fn show_text(&mut self, title: &str, text: &str) {
        let mut outline = Outline::default();
        outline.line(text, Tone::Plain);
        self.show_page(title, outline);
    }

    pub fn write_note(&mut self, item: Item, slot: Slot) {
        let mut input = text_area(&self.ratings.current(item, slot).note);
        input.set_wrap_mode(WrapMode::WordOrGlyph);
        let about = slot.part.checkpoint().unwrap_or(slot.question);
        self.open_overlay(
            &format!("Note on {about} · esc saves · enter starts a line"),
            Kind::Note { input, item, slot },
        );
    }

    /// Closing a note saves it, however it comes to be closed.
    pub fn close_overlay(&mut self) {
        if let Some(Overlay { kind: Kind::Note { input, item, slot }, .. }) = self.overlay.take() {
            let answer =
                Answer { note: input.lines().join("\n").trim().into(), ..self.ratings.current(item, slot) };
            self.attempt(|app| app.change(item, vec![Edit { slot, answer }]));
        }
    }

    pub fn overlay_event(&mut self, event: &Event) {
        let key = event.as_key_event();
        let code = key
            .filter(|key| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
            .map(|key| key.code);
        let action = match (
            event,
            key.map(|key| self.options.keymap.lookup(super::action::Screen::Runs, &[key.into()])),
        ) {
            (Event::Mouse(mouse), _) if mouse.kind == MouseEventKind::ScrollDown => Some(Action::Down),
            (Event::Mouse(mouse), _) if mouse.kind == MouseEventKind::ScrollUp => Some(Action::Up),
            (_, Some(Lookup::Action(action))) => Some(action),
            _ => None,
        };
        let is_character = matches!(code, Some(KeyCode::Char(_)));
        let Some(overlay) = &mut self.overlay else { return };
        match (&mut overlay.kind, event) {
            _ if code == Some(KeyCode::Esc) || (action == Some(Action::Back) && !is_character) => {
                self.close_overlay()
            }
            (Kind::Note { input, .. }, Event::Paste(pasted)) => _ = input.insert_str(text::clean(pasted)),
            (Kind::Prompt { input, .. }, Event::Paste(pasted)) => {
                _ = input.insert_str(text::clean_line(pasted, 2000))
            }
            (Kind::Prompt { input, submit, .. }, _) if code == Some(KeyCode::Enter) => {
                let (typed, submit, mut prompt) =
                    (input.lines().join(" "), submit.clone(), self.overlay.take());
                if let (Err(why), Some(Overlay { kind: Kind::Prompt { error, .. }, .. })) =
                    (submit(self, typed.trim()), &mut prompt)
                {
                    *error = Some(format!("{why:#}"));
                    self.overlay = prompt;
                }
            }
            // As in a shell, and not undo as the text area has it.
            (
                Kind::Prompt { input, .. },
                Event::Key(KeyEvent { code: KeyCode::Char('u'), modifiers: KeyModifiers::CONTROL, .. }),
            ) => *input = text_area(""),
            (Kind::Note { input, .. } | Kind::Prompt { input, .. }, Event::Key(key)) => _ = input.input(*key),
            (Kind::Picker { choices, typed, cursor }, _) => {
                let (shown, is_numbered) = (narrowed(choices, typed), choices.len() <= NUMBERED);
                let chosen = match code {
                    Some(KeyCode::Enter) => Some(cursor.at),
                    Some(KeyCode::Char(digit @ '1'..='9')) if is_numbered => {
                        Some(digit as usize - '1' as usize)
                    }
                    _ => None,
                };
                match (chosen.and_then(|at| shown.get(at)).map(|choice| choice.deed.clone()), code) {
                    (Some(deed), _) => {
                        self.overlay = None;
                        self.attempt(|app| deed(app));
                    }
                    (_, Some(KeyCode::Char(c))) if !is_numbered => (cursor.at, _) = (0, typed.push(c)),
                    (_, Some(KeyCode::Backspace)) => _ = typed.pop(),
                    _ => _ = action.map(|action| cursor.follow(action, shown.len())),
                }
            }
            (Kind::Page(reader), _) => match action {
                Some(Action::Quit | Action::Back | Action::Help | Action::Problems | Action::Team) => {
                    self.overlay = None
                }
                _ => _ = action.map(|action| reader.follow(action)),
            },
            _ => {}
        }
    }
}

impl Overlay {
    pub fn lay_out(&mut self, screen: Rect) {
        let boxed = |height: u16| {
            screen.centered(
                Constraint::Max(screen.width.saturating_sub(4).min(116)),
                Constraint::Max(height.min(screen.height.saturating_sub(2))),
            )
        };
        let bottom = |height: u16| split_top(screen, screen.height.saturating_sub(height)).1;
        match &mut self.kind {
            Kind::Prompt { error, .. } => {
                self.frame = bottom(
                    1 + error
                        .as_ref()
                        .map_or(0, |error| text::wrap(error, screen.width.max(1).into()).len().min(6) as u16),
                )
            }
            Kind::Note { .. } => self.frame = bottom(8),
            Kind::Picker { choices, typed, cursor } => {
                self.frame = boxed(choices.len().min(40) as u16 + 4);
                let inside = self.frame.inner(Margin::new(2, 1));
                cursor.fit(
                    split_top(inside, inside.height.saturating_sub(2)).0,
                    narrowed(choices, typed).len(),
                );
            }
            Kind::Page(reader) => {
                reader.fit(boxed(u16::MAX).inner(Margin::new(1, 1)));
                self.frame = boxed(reader.height().min(500) as u16 + 2);
                reader.fit(self.frame.inner(Margin::new(1, 1)));
            }
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        Clear.render(self.frame, canvas.buffer);
        let mut border = |title: String| {
            Block::bordered()
                .title(format!(" {title} "))
                .border_style(canvas.theme.style(Tone::Accent))
                .render(self.frame, canvas.buffer)
        };
        match &self.kind {
            Kind::Prompt { input, error, .. } => {
                let (above, line) = split_top(self.frame, self.frame.height.saturating_sub(1));
                let error = text::clean(error.as_deref().unwrap_or_default());
                canvas.rows(
                    above,
                    text::wrap(&error, above.width.max(1).into())
                        .into_iter()
                        .map(|range| Row::of(&error[range], Tone::Warn)),
                );
                let (label, field) = split_left(line, text::width(&self.title) as u16 + 2);
                canvas.row(label, 0, Row::of(format!("{}:", self.title), Tone::Accent));
                render_input(input, field, canvas);
            }
            Kind::Note { input, .. } => {
                border(self.title.clone());
                render_input(input, self.frame.inner(Margin::new(1, 1)), canvas);
            }
            Kind::Picker { choices, typed, cursor } => {
                let is_numbered = choices.len() <= NUMBERED;
                border(if is_numbered {
                    self.title.clone()
                } else {
                    format!("{} (type to narrow): {typed}", self.title)
                });
                let shown = narrowed(choices, typed);
                let width = shown
                    .iter()
                    .map(|choice| text::width(&choice.label))
                    .max()
                    .unwrap_or(0)
                    .min(usize::from(cursor.area.width) * 2 / 3);
                canvas.list(cursor, true, |at| {
                    let number = if is_numbered { format!("{} ", at + 1) } else { String::new() };
                    Row::of(number, Tone::Accent)
                        .cell(&shown[at].label, width + 1, Tone::Plain)
                        .put(&shown[at].detail, Tone::Dim)
                });
                // The rows may cut a definition short, so the focused one is repeated in full.
                let (below, columns) = (
                    split_top(self.frame.inner(Margin::new(2, 1)), cursor.area.height).1,
                    usize::from(cursor.area.width),
                );
                let detail = shown
                    .get(cursor.at)
                    .map(|choice| text::clean(&choice.detail))
                    .filter(|detail| text::width(detail) + width + 4 > columns)
                    .unwrap_or_default();
                canvas.rows(
                    below,
                    text::wrap(&detail, columns.max(1))
                        .into_iter()
                        .map(|range| Row::of(&detail[range], Tone::Accent)),
                );
            }
            Kind::Page(reader) => {
                border(format!("{}{} · esc closes", self.title, reader.position()));
                reader.draw(canvas, !reader.position().is_empty());
            }
        }
    }
}

fn render_input(input: &TextArea<'_>, area: Rect, canvas: &mut Canvas<'_>) {
    if area.width > 2 && area.height > 0 {
        input.render(area, canvas.buffer);
    }
}
