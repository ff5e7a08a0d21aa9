//! How an entry of the verdicts pane looks: my answer, its whole text, and what the other raters said.

use runjury_core::report::runs::citations;
use runjury_core::{Item, ItemAnswers, Label, Place, ReviewerRole, RunIndex};
use runjury_model::{QuestionId, Rating, text, verdict};

use super::reading::AnalysedRun;
use super::verdicts::{Entry, other_ratings};
use crate::tui::screen::Context;
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Focus, Outline, Reader, Row};

const MAX_OTHER_ANSWERS: usize = 5;
const MAX_REASON_ROWS: usize = 200;
const MAX_TEXT_COLUMNS: usize = 20_000;
/// The most rows that the list of failure modes takes while the pane has no focus.
const MAX_MODE_ROWS: usize = 3;

pub struct VerdictPainter<'a> {
    reading: &'a AnalysedRun,
    answers: ItemAnswers<'a>,
    others: Vec<Rating>,
    pub focus: Focus,
    width: usize,
    cx: &'a Context,
}

impl<'a> VerdictPainter<'a> {
    pub fn new(
        reading: &'a AnalysedRun,
        run: RunIndex,
        focus: Focus,
        width: u16,
        cx: &'a Context,
    ) -> Self {
        let mut others = other_ratings(run, &cx.session);
        others.sort_by_key(|rating| {
            Some(rating.rater.name) != cx.session.navigation().last_viewed_judge
        });
        Self {
            reading,
            answers: cx.session.answers(Item::Run(run)),
            others,
            focus,
            width: usize::from(width).saturating_sub(1),
            cx,
        }
    }

    /// Whether I have failed the run, and so will want the failure modes' keys.
    pub fn wants_modes(&self) -> bool {
        let mine = self.answers.mine(QuestionId::Outcome, Place::WHOLE.part);
        mine.value.is_some_and(|value| value == verdict::FAIL)
            && !self.cx.session.settings().codebook.failure_modes.is_empty()
    }

    pub fn block(&self, entries: &[Entry], at: usize, focused: usize) -> Vec<Row> {
        let entry = &entries[at];
        let mut rows = match entry.mode {
            Some(number) => vec![self.mode_row(entry, number)],
            None => self.question_rows(entry),
        };
        if self.focus == Focus::Here && at == focused {
            let mut outline = Outline::default();
            self.describe(entry, &mut outline);
            let reasons =
                Reader::static_rows(outline, self.width.saturating_sub(4), MAX_REASON_ROWS, None);
            rows.extend(Row::of("    ", Tone::Plain).before_first(reasons, Tone::Plain));
        } else if self.focus == Focus::Elsewhere
            && entries.get(at + 1).is_some_and(|next| next.mode.is_some())
            && self.wants_modes()
        {
            rows.extend(self.mode_keys(entries));
        }
        rows
    }

    fn question_rows(&self, entry: &Entry) -> Vec<Row> {
        let answer = self.answers.mine(entry.question, entry.place.part);
        let Mark { glyph, tone } = Mark::of(answer.value.as_deref());
        let noted = if answer.note.is_empty() { " " } else { "✎" };
        let label = Row::of(format!("{glyph}{noted}"), tone);
        if !entry.is_checkpoint() {
            let row = label
                .put(&entry.title, Tone::Strong)
                .put(format!(" {}", answer.value.unwrap_or_default()), tone);
            let theirs = others_row(entry, &self.others, self.width.saturating_sub(row.width()));
            return vec![row.with_right_aligned(theirs, self.width)];
        }
        let theirs = others_row(entry, &self.others, self.width / 4);
        let whole = text::clean_line(&entry.title, MAX_TEXT_COLUMNS);
        let mut rows = Row::hanging(
            label,
            &whole,
            self.width.saturating_sub(theirs.width()),
            Tone::Plain,
        );
        if let Some(first) = rows.first_mut() {
            *first = std::mem::take(first).with_right_aligned(theirs, self.width);
        }
        rows
    }

    fn mode_label(&self, entry: &Entry, number: usize) -> Row {
        let key = Row::of(self.cx.choice_key(number), Tone::Accent);
        if self.answers.ticks(entry.question).is_empty() {
            key.put(format!(" {}", entry.title), Tone::Dim)
        } else {
            key.put(format!("✗{}", entry.title), Tone::Bad)
        }
    }

    fn mode_row(&self, entry: &Entry, number: usize) -> Row {
        let mut row = self.mode_label(entry, number);
        for pin in self.answers.ticks(entry.question) {
            if let Some(at) = self.reading.pinned_step(pin.part) {
                row = row.put(format!(", at step {at}"), Tone::Bad);
            }
        }
        row.with_right_aligned(others_row(entry, &self.others, self.width / 2), self.width)
    }

    /// The failure modes with their keys, several to a row.
    fn mode_keys(&self, entries: &[Entry]) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        for entry in entries {
            let Some(number) = entry.mode else { continue };
            let label = Row::of("  ", Tone::Plain).join(self.mode_label(entry, number));
            match rows.last_mut() {
                Some(last) if last.width() + label.width() <= self.width => {
                    *last = std::mem::take(last).join(label)
                }
                _ => rows.push(label),
            }
        }
        rows.truncate(MAX_MODE_ROWS);
        rows
    }

    /// The entry's question or definition, and who said what about it.
    fn describe(&self, entry: &Entry, outline: &mut Outline) {
        if entry.text != entry.title && !entry.text.is_empty() {
            outline.line(&entry.text, Tone::Dim);
        }
        // In a dispute my own rating is listed without a name among the parties', so it is not shown here.
        let is_rater = self.answers.role() == ReviewerRole::Rater;
        for label in self.answers.labels() {
            let is_shown =
                label.slot().ruling || (is_rater && label.reviewer() == self.cx.session.me());
            if is_shown
                && entry.is(label.question(), label.slot().part.checkpoint())
                && !label.answer().is_empty()
            {
                describe_label(outline, label);
            }
        }
        for rating in self
            .others
            .iter()
            .filter(|rating| entry.is_answered_by(rating))
        {
            let said = format!("{}: {}  ", rating.rater.name, rating.value);
            let mut reason = rating.note.as_deref().unwrap_or_default().to_owned();
            reason.extend(
                citations(rating, self.reading.run.steps.len()).map(|cited| format!(" ({cited})")),
            );
            outline.field(
                &said,
                Mark::of(Some(&rating.value)).tone,
                &reason,
                Tone::Plain,
            );
        }
    }
}

/// The other raters' answers: by name if that fits in `room`, and else a glyph each. Of a mode, only its ticks show.
pub fn others_row(entry: &Entry, others: &[Rating], room: usize) -> Row {
    let mut named = Row::default();
    let mut glyphs = Row::default();
    let theirs = others
        .iter()
        .filter(|rating| entry.is_answered_by(rating) && !rating.rater.is_stored());
    for rating in theirs
        .filter(|rating| entry.mode.is_none() || rating.value == verdict::YES)
        .take(MAX_OTHER_ANSWERS)
    {
        let (mark, tone) = match Mark::of(Some(&rating.value)) {
            _ if entry.mode.is_some() => ("✗".into(), Tone::Bad),
            Mark::OTHER => (format!("{:.4} ", rating.value.as_str()), Mark::OTHER.tone),
            Mark { glyph, tone } => (glyph.to_owned(), tone),
        };
        named = named
            .put(format!("  {} ", rating.rater.name), Tone::Dim)
            .put(mark.trim_end(), tone);
        glyphs = glyphs.put(mark, tone);
    }
    if named.width() <= room {
        named
    } else {
        Row::of("  others ", Tone::Dim).join(glyphs)
    }
}

fn describe_label(outline: &mut Outline, label: &Label) {
    let mut text = label.answer().note.clone();
    if label.stale {
        text += " (stale: what you labelled has changed)";
    }
    for rival in label.concurrent.iter().map(|event| &event.payload.answer) {
        let said = format!("{} {}", rival.value.unwrap_or_default(), rival.note);
        text += &format!(
            " (concurrent with \"{}\" from another terminal; answer again to settle it)",
            said.trim()
        );
    }
    let who = if label.slot().ruling { "ruling" } else { "you" };
    let direction = format!("{who}: {}  ", label.value().unwrap_or_default());
    let tone = Mark::of(label.value().as_deref()).tone;
    outline.field(&direction, tone, &text, Tone::Plain);
}
