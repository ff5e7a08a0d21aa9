//! How one step of a run looks in a conversation.

use regex::Regex;
use runjury_core::report::runs;
use runjury_model::json::Value;
use runjury_model::{Actor, Body, Call, Role, Run, Step, StepIndex, split_tool, text};

use super::content::{self, Arguments};
use super::preferences::{Preferences, View};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Fold, Outline, Reader, Rendering, Row};

/// Sub-agents are indented no deeper than this.
const MAX_INDENTS: usize = 4;
/// A step's time and tokens show only in a column wider than this.
const MIN_WIDTH_FOR_COSTS: usize = 70;
/// The widest that messages are wrapped to, since longer lines are hard to read.
const WIDEST_PROSE: usize = 110;
/// The width of the speaker's name and the space after it.
pub const SPEAKER_COLUMNS: usize = 7;
/// How many rows of each thing show while it is folded, and once it is unfolded.
const MESSAGE_ROWS: usize = 40;
const REASONING_ROWS: usize = 2;
const SOURCE_ROWS: usize = 8;
const ERROR_ROWS: usize = 2;
const UNFOLDED_ROWS: usize = 300;
/// An upper bound on the bytes of text that one row can need.
const BYTES_PER_ROW: usize = 400;
/// The lines of a larger result are not counted.
const MAX_COUNTED_BYTES: usize = 1 << 20;

/// A step's rows, split into head and tail so that remarks can go between them.
#[derive(Default)]
pub struct StepRows {
    /// The step's number, which stands before its first row.
    pub number: Row,
    /// The whole message, or the call with its source text.
    pub head: Vec<Row>,
    /// The call's result or error.
    pub tail: Vec<Row>,
}

impl StepRows {
    /// All of the rows, with no remarks between head and tail.
    pub fn rows(self) -> Vec<Row> {
        let rows = self.head.into_iter().chain(self.tail);
        self.number.before_first(rows, Tone::Plain)
    }
}

/// Paints the steps of one run.
#[derive(Clone, Copy)]
pub struct StepPainter<'a> {
    pub run: &'a Run,
    pub view: View,
    pub rendering: Rendering,
    pub sought: Option<&'a Regex>,
    pub width: usize,
}

impl<'a> StepPainter<'a> {
    /// A painter that highlights no search.
    pub fn new(run: &'a Run, preferences: Preferences, width: usize) -> Self {
        Self {
            run,
            view: preferences.view,
            rendering: preferences.rendering,
            sought: None,
            width,
        }
    }

    /// The columns of a step's number and of the mark after it.
    pub fn number_columns(&self) -> usize {
        self.run.steps.len().to_string().len().max(2) + 1
    }

    /// Renders one step. For a call, `remark` is shown after the tool's name.
    pub fn paint(&self, at: StepIndex, fold: Fold, remark: Row) -> StepRows {
        let steps = &self.run.steps;
        let step = &steps[at];
        let ancestors = std::iter::successors(step.parent, |&parent| steps[parent].parent);
        let indent = "  ".repeat(ancestors.take(MAX_INDENTS).count());
        let digits = self.number_columns() - 1;
        let number = Row::of(
            format!("{indent}{:>digits$}{}", at, batch_mark(steps, at)),
            Tone::Dim,
        );
        let room = self.width.saturating_sub(number.width());
        let painted = match &step.body {
            Body::Message { role, text } => self.message(step, *role, text, fold, room),
            Body::Call(call) => self.call(step, call, fold, remark, room),
        };
        StepRows { number, ..painted }
    }

    fn message(&self, step: &Step, role: Role, said: &str, fold: Fold, room: usize) -> StepRows {
        let (speaker, tone, folded_rows) = match role {
            Role::User => ("user", Tone::Accent, MESSAGE_ROWS),
            Role::Assistant => ("agent", Tone::Strong, MESSAGE_ROWS),
            Role::Reasoning => ("think", Tone::Dim, REASONING_ROWS),
            Role::System => ("system", Tone::Dim, 1),
            Role::Tool => ("result", Tone::Dim, 1),
        };
        let named = step.speaker.map_or(0, |name| text::width(&name) + 2);
        let width = room
            .saturating_sub(SPEAKER_COLUMNS + named)
            .clamp(1, WIDEST_PROSE);
        let body_tone = if tone == Tone::Dim {
            Tone::Dim
        } else {
            Tone::Plain
        };
        let mut rows = match (fold, self.view) {
            (Fold::Open, _) => self.rows(width, UNFOLDED_ROWS, |outline| match role {
                Role::Tool => outline.value(&start_of(said, UNFOLDED_ROWS).into()),
                _ => outline.prose(start_of(said, UNFOLDED_ROWS)),
            }),
            (Fold::Closed, View::Compact) => vec![Row::of(text::clean_line(said, room), body_tone)],
            (Fold::Closed, View::Conversation) if folded_rows == MESSAGE_ROWS => {
                self.rows(width, MESSAGE_ROWS, |outline| {
                    outline.prose(start_of(said, MESSAGE_ROWS))
                })
            }
            (Fold::Closed, View::Conversation) => preview(said, folded_rows, width),
        };
        if let Some(name) = step.speaker {
            rows = Row::of(format!("{name}: "), Tone::Tool).before_first(rows, Tone::Plain);
        }
        if step.abandoned {
            rows.insert(0, Row::of("(abandoned)", Tone::Warn));
        }
        let mut speaker = Row::of(text::pad(speaker, SPEAKER_COLUMNS), tone);
        if role == Role::User {
            // A bar down the user's words sets them apart without colour too.
            speaker = speaker.fit_to_width(SPEAKER_COLUMNS - 2);
            rows = rows
                .into_iter()
                .map(|row| Row::of("┃ ", tone).join(row))
                .collect();
        }
        StepRows {
            head: speaker.before_first(rows, tone),
            ..StepRows::default()
        }
    }

    fn call(&self, step: &Step, call: &Call, fold: Fold, remark: Row, room: usize) -> StepRows {
        let name = if text::width(&call.tool) * 2 > room {
            split_tool(&call.tool).1
        } else {
            &call.tool
        };
        let mut title = match call.actor {
            Actor::User => Row::of(format!("● user: {name}"), Tone::Accent),
            Actor::Agent => Row::of(format!("● {name}"), Tone::Tool),
        };
        if call.failed {
            title = title.put(" ✗", Tone::Bad);
        }
        if step.abandoned {
            title = title.put(" (abandoned)", Tone::Warn);
        }
        title = title.join(remark).put(" ", Tone::Plain);
        let mut right = Row::default();
        if room > MIN_WIDTH_FOR_COSTS {
            right = right.put(costs(step), Tone::Dim);
        }
        if self.view == View::Compact && fold == Fold::Closed {
            let title = title.put(runs::arguments_line(&call.arguments, room), Tone::Dim);
            return StepRows {
                head: vec![title.with_right_aligned(right, room)],
                ..StepRows::default()
            };
        }
        right = right.put(result_note(call, fold), Tone::Dim);
        let width = room.saturating_sub(2).max(1);
        let arguments = Arguments::of(call, self.rendering);
        let (mut below, tail) = match fold {
            Fold::Open => (
                self.rows(width, UNFOLDED_ROWS, |outline| arguments.describe(outline)),
                self.rows(width.saturating_sub(2), UNFOLDED_ROWS, |outline| {
                    content::describe_result(outline, call)
                }),
            ),
            Fold::Closed => (self.sources(&arguments, width), error_rows(call, width)),
        };
        if fold == Fold::Closed {
            let left = room.saturating_sub(title.width() + right.width());
            if below.len() == 1 && below[0].width() < left {
                title = title.join(below.remove(0)).put(" ", Tone::Plain);
            }
            title = title.put(plain_line(&arguments.plain, room), Tone::Dim);
        }
        let mut head = vec![title.with_right_aligned(right, room)];
        for row in below {
            head.push(Row::of("  ", Tone::Dim).join(row));
        }
        StepRows {
            head,
            tail: tail
                .into_iter()
                .map(|row| Row::of("  │ ", Tone::Dim).join(row))
                .collect(),
            ..StepRows::default()
        }
    }

    fn sources(&self, arguments: &Arguments<'_>, width: usize) -> Vec<Row> {
        self.rows(width, SOURCE_ROWS, |outline| {
            for source in arguments.sources.iter().take(SOURCE_ROWS) {
                source.describe(outline);
            }
        })
    }

    /// Renders an outline, cutting a long one to `most` rows and a hint that there is more.
    fn rows(&self, width: usize, most: usize, describe: impl FnOnce(&mut Outline)) -> Vec<Row> {
        let mut outline = Outline::paged(self.rendering, width + 2);
        describe(&mut outline);
        let mut rows = Reader::static_rows(outline, width, most + 2, self.sought);
        if rows.len() > most + 1 {
            rows.truncate(most);
            let hint = if most == UNFOLDED_ROWS {
                "… open it to read the rest"
            } else {
                "▸ more"
            };
            rows.push(Row::of(hint, Tone::Dim));
        }
        rows
    }
}

/// A prefix of `text` that is long enough to fill more than `rows` rows.
fn start_of(text: &str, rows: usize) -> &str {
    &text[..text.floor_char_boundary((rows + 2) * BYTES_PER_ROW)]
}

/// A dim preview of a text in at most `rows` rows, with its line breaks removed.
fn preview(said: &str, rows: usize, width: usize) -> Vec<Row> {
    let line = text::clean_line(said, width * (rows + 1));
    let mut wrapped = Row::wrapped(&line, width, Tone::Dim);
    if wrapped.len() > rows {
        wrapped.truncate(rows);
        let last = wrapped.pop().unwrap_or_default();
        wrapped
            .push(last.with_right_aligned(Row::of(format!(" ▸ {}", size(said)), Tone::Dim), width));
    }
    wrapped
}

fn error_rows(call: &Call, width: usize) -> Vec<Row> {
    if !call.failed {
        return Vec::new();
    }
    let room = width.saturating_sub(2);
    let error = text::clean_line(&call.result_text(), room * (ERROR_ROWS + 1));
    let mut rows = Row::wrapped(&error, room, Tone::Bad);
    if rows.len() > ERROR_ROWS {
        rows.truncate(ERROR_ROWS);
        let last = rows.pop().unwrap_or_default();
        rows.push(last.with_right_aligned(Row::of(" …", Tone::Dim), room));
    }
    rows
}

/// The arguments on one line. A lone string argument is shown without its name.
fn plain_line(arguments: &[(&str, &Value)], room: usize) -> String {
    match arguments {
        [(_, Value::String(only))] => text::clean_line(only, room),
        _ => runs::members_line(arguments.iter().copied(), room),
    }
}

/// The suffix of a call's row: a short result in full, or the size of a longer one.
fn result_note(call: &Call, fold: Fold) -> String {
    const SHORT: usize = 12;
    match (&call.result, fold) {
        (_, Fold::Open) => " ▾".into(),
        (None, _) => String::new(),
        (Some(_), _) if call.failed => " ▸".into(),
        (Some(Value::String(result)), _) if result.trim().is_empty() => String::new(),
        (Some(Value::String(result)), _) if result.len() > SHORT => format!(" ▸ {}", size(result)),
        (Some(Value::Array(items)), _) => format!(" ▸ {}", text::count(items.len(), "item")),
        (Some(Value::Object(members)), _) => format!(" ▸ {}", text::count(members.len(), "key")),
        (Some(result), _) => format!(" → {}", result.text().trim()),
    }
}

fn size(content: &str) -> String {
    let lines = (content.len() <= MAX_COUNTED_BYTES).then(|| content.trim().lines().count());
    match lines {
        Some(lines @ 2..) => text::count(lines, "line"),
        _ => format!("{}B", text::short_number(content.len() as f64)),
    }
}

fn costs(step: &Step) -> String {
    let mut costs = String::new();
    if let Some(seconds) = step.seconds {
        costs += &format!(" {}", text::duration(seconds));
    }
    if let Some(tokens) = step.tokens {
        costs += &format!(" {} tok", text::short_number(tokens as f64));
    }
    costs
}

/// Brackets the calls that were made in parallel.
fn batch_mark(steps: &[Step], at: StepIndex) -> char {
    let batch = |step: &Step| step.call()?.batch;
    let Some(own) = batch(&steps[at]) else {
        return ' ';
    };
    let has_earlier = steps[..at.position()]
        .iter()
        .rev()
        .any(|step| batch(step) == Some(own));
    let has_later = steps[at.next().position()..]
        .iter()
        .any(|step| batch(step) == Some(own));
    match (has_earlier, has_later) {
        (false, false) => ' ',
        (false, true) => '┌',
        (true, true) => '├',
        (true, false) => '└',
    }
}
