//! The verdicts pane: the questions about a run, with the reviewer's answers and the other raters'.

use ratatui::layout::Rect;
use runjury_core::report::runs::citations;
use runjury_core::{Item, ItemKind, Label, Place, ReviewerRole, RunIndex, Session};
use runjury_model::{Checkpoint, Name, QuestionId, Rating, text, verdict};

use super::reading::AnalysedRun;
use crate::tui::screen::Context;
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Canvas, Cursor, Focus, Outline, Row, split_left, split_top};

/// The most answers by other raters shown beside the reviewer's.
const MAX_OTHER_ANSWERS: usize = 5;

/// A row of the pane: the outcome, a checkpoint, a question or a failure mode.
#[derive(Clone)]
pub struct Entry {
    pub question: QuestionId,
    pub place: Place,
    title: String,
    /// The question, the checkpoint or the definition in full.
    text: String,
    /// For a failure mode, its place in the codebook.
    pub mode: Option<usize>,
}

impl Entry {
    fn whole(question: QuestionId, title: &str, text: &str) -> Self {
        Self {
            question,
            place: Place::WHOLE,
            title: title.into(),
            text: text.into(),
            mode: None,
        }
    }

    fn of_checkpoint(checkpoint: &Checkpoint) -> Self {
        let entry = Self::whole(QuestionId::Checkpoint, &checkpoint.text, &checkpoint.text);
        Self {
            place: Place::checkpoint(checkpoint),
            ..entry
        }
    }

    /// An entry for a question that a rater has answered but this study does not ask.
    fn unasked(question: QuestionId, checkpoint: Option<Name>, session: &Session) -> Self {
        let title = checkpoint.map_or(question.to_string(), |id| id.to_string());
        let known = session.settings().codebook.question(question);
        let text = known.as_ref().map_or(&title, |known| &known.prompt);
        let entry = Self::whole(question, &title, text);
        let place = checkpoint.map_or(Place::WHOLE, |id| {
            Place::checkpoint(&Checkpoint::new(&id, &id, ""))
        });
        Self { place, ..entry }
    }

    pub fn is_checkpoint(&self) -> bool {
        self.place != Place::WHOLE
    }

    fn is(&self, question: QuestionId, checkpoint: Option<Name>) -> bool {
        self.question == question && self.place.part.checkpoint() == checkpoint
    }

    pub fn is_answered_by(&self, rating: &Rating) -> bool {
        self.is(rating.question, rating.checkpoint)
    }
}

/// The entries of one run, of which the outcome is always the first.
pub struct Verdicts {
    pub run: RunIndex,
    entries: Vec<Entry>,
    /// The number of steps in the run.
    steps: usize,
    pub cursor: Cursor,
}

impl Verdicts {
    /// Lists the entries of a run. In a dispute the cursor starts on the disputed one.
    pub fn of(run: RunIndex, reading: &AnalysedRun, session: &Session) -> Self {
        let mut entries = vec![Entry::whole(
            QuestionId::Outcome,
            "Outcome",
            &session
                .settings()
                .codebook
                .question(QuestionId::Outcome)
                .map_or(String::new(), |asked| asked.prompt),
        )];
        let checkpoints = reading.run.task.checkpoints();
        entries.extend(checkpoints.iter().map(Entry::of_checkpoint));
        let codebook = &session.settings().codebook;
        for asked in codebook.further_questions(ItemKind::Run.into()) {
            entries.push(Entry::whole(asked.id, &asked.id.text(), &asked.prompt));
        }
        for rating in other_ratings(run, session) {
            let (question, checkpoint) = (rating.question, rating.checkpoint);
            let is_remark = matches!(
                question,
                QuestionId::JudgeError(_) | QuestionId::PrimaryFailure
            ) || rating.rated_step().is_some();
            if !is_remark
                && !question.is_about_failure()
                && !entries.iter().any(|entry| entry.is(question, checkpoint))
            {
                entries.push(Entry::unasked(question, checkpoint, session));
            }
        }
        for (at, mode) in codebook.failure_modes.iter().enumerate() {
            entries.push(Entry {
                mode: Some(at),
                ..Entry::whole(mode.question(), &mode.name, &mode.definition)
            });
        }

        let mut cursor = Cursor::default();
        if let Some((dispute, case)) = session.navigation().case_of(Item::Run(run))
            && case.step.is_none()
        {
            let (question, checkpoint) = (dispute.question, case.checkpoint);
            cursor.at = entries
                .iter()
                .position(|entry| entry.is(question, checkpoint))
                .unwrap_or(entries.len());
            if cursor.at == entries.len() {
                entries.push(Entry::unasked(question, checkpoint, session));
            }
        }
        Self {
            run,
            entries,
            steps: reading.run.steps.len(),
            cursor,
        }
    }

    fn item(&self) -> Item {
        Item::Run(self.run)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn outcome(&self) -> &Entry {
        &self.entries[0]
    }

    pub fn focused(&self) -> &Entry {
        self.entries.get(self.cursor.at).unwrap_or(self.outcome())
    }

    /// Keeps the cursor on its entry, although others may have come or gone.
    pub fn resume(&mut self, earlier: &Self) {
        let was = earlier.focused();
        self.cursor = earlier.cursor;
        self.cursor.at = self
            .entries
            .iter()
            .position(|entry| entry.is(was.question, was.place.part.checkpoint()))
            .unwrap_or(0);
    }

    /// Moves down if the next entry is a checkpoint, so that each checkpoint takes one key.
    pub fn go_to_next_checkpoint(&mut self) {
        let next = self.entries.get(self.cursor.at + 1);
        if next.is_some_and(Entry::is_checkpoint) {
            self.cursor.at += 1;
        }
    }

    /// Fits the list to the area, leaving the first line for the title and the first column for the border.
    pub fn fit(&mut self, area: Rect) {
        let (_, below) = split_top(area, 1);
        self.cursor.fit(split_left(below, 1).1, self.entries.len());
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        focus: Focus,
        reading: &AnalysedRun,
        cx: &Context,
    ) {
        let session = &cx.session;
        let view = session.view(self.run);
        let others = other_ratings(self.run, session);

        let title = match session.answers(self.item()).role() {
            ReviewerRole::Rater => "Yours",
            ReviewerRole::Adjudicator => "Ruling",
        };
        let state = if view.has_stale_label() {
            " (stale)"
        } else if others.is_empty() {
            ""
        } else {
            " · others"
        };
        canvas.rule(area, super::pane_title(title, focus).put(state, Tone::Dim));
        canvas.rows(
            split_top(area, 1).1,
            std::iter::repeat(Row::of("│", Tone::Dim)),
        );

        let width = usize::from(self.cursor.area.width);
        canvas.list(&self.cursor, focus, |at| {
            let entry = &self.entries[at];
            let (left, right) = match entry.mode {
                Some(number) => self.mode_row(entry, number, reading, cx),
                None => self.question_row(entry, session),
            };
            left.with_right_aligned(right.join(other_raters_glyphs(entry, &others)), width)
        });

        let mut below = Vec::new();
        for rating in others
            .iter()
            .filter(|rating| rating.question == QuestionId::Outcome)
        {
            let room = width.saturating_sub(text::width(&rating.value) + 1);
            below.push(
                Row::default()
                    .name(rating.rater.name, room, Tone::Dim)
                    .put(rating.value, Mark::of(Some(&rating.value)).tone),
            );
        }
        for note in view
            .mine()
            .map(|label| &label.answer().note)
            .filter(|note| !note.is_empty())
        {
            below.extend(Row::wrapped(note, width, Tone::Accent));
        }
        canvas.rows(
            split_top(self.cursor.area, self.entries.len().min(500) as u16 + 1).1,
            below,
        );
    }

    /// A one-line summary of the reviewer's verdict and the others', shown while the pane is hidden.
    pub fn summary_row(&self, session: &Session) -> Row {
        let outcome = self.outcome();
        let answers = session.answers(self.item());
        let value_of = |entry: &Entry| answers.mine(entry.question, entry.place.part).value;
        let mine = value_of(outcome);
        let Mark { glyph, tone } = Mark::of(mine.as_deref());
        let mut summary_row = Row::of(" yours ", Tone::Dim).put(
            format!("{glyph} {}", mine.unwrap_or_default()).trim_end(),
            tone,
        );
        let checkpoints = Vec::from_iter(self.entries.iter().filter(|entry| entry.is_checkpoint()));
        if !checkpoints.is_empty() {
            let rated = checkpoints
                .iter()
                .filter_map(|entry| value_of(entry))
                .count();
            summary_row = summary_row.put(format!(" {rated}/{}", checkpoints.len()), Tone::Dim);
        }
        if session.view(self.run).has_stale_label() {
            summary_row = summary_row.put(" (stale)", Tone::Warn);
        }
        let theirs = other_raters_glyphs(outcome, &other_ratings(self.run, session));
        if theirs.width() > 1 {
            summary_row = summary_row.put("  others", Tone::Dim).join(theirs);
        }
        summary_row.put(" ─", Tone::Dim)
    }

    /// The left and right parts of a question's row.
    fn question_row(&self, entry: &Entry, session: &Session) -> (Row, Row) {
        let answer = session
            .answers(self.item())
            .mine(entry.question, entry.place.part);
        let Mark { glyph, tone } = Mark::of(answer.value.as_deref());
        let noted = if answer.note.is_empty() { "" } else { "*" };
        let stated = if entry.is_checkpoint() {
            String::new()
        } else {
            format!(" {}", answer.value.unwrap_or_default())
        };
        (
            Row::of(format!("{glyph}{noted} "), tone).put(&entry.title, Tone::Plain),
            Row::of(stated, tone),
        )
    }

    fn mode_row(
        &self,
        entry: &Entry,
        number: usize,
        reading: &AnalysedRun,
        cx: &Context,
    ) -> (Row, Row) {
        let ticks = cx.session.answers(self.item()).ticks(entry.question);
        let (mark, tone) = if ticks.is_empty() {
            (" ", Tone::Dim)
        } else {
            ("✗", Tone::Bad)
        };
        let mut places = String::new();
        for at in ticks.iter().filter_map(|pin| reading.pinned_step(pin.part)) {
            places += &format!(" @{at}");
        }
        (
            Row::of(cx.choice_key(number), Tone::Accent)
                .put(format!("{mark}{}", entry.title), tone),
            Row::of(places, tone),
        )
    }

    /// Who said what about the focused entry.
    pub fn describe(&self, outline: &mut Outline, session: &Session) {
        let entry = self.focused();
        outline.line(&entry.text, Tone::Strong);

        // In a dispute the reviewer's own rating is listed anonymously among the parties', so it is not shown here.
        let is_rater = session.answers(self.item()).role() == ReviewerRole::Rater;
        for label in session.answers(self.item()).labels() {
            let is_shown = label.slot().ruling || (is_rater && label.reviewer() == session.me());
            if is_shown
                && entry.is(label.question(), label.slot().part.checkpoint())
                && !label.answer().is_empty()
            {
                describe_label(outline, label);
            }
        }
        let mut others = other_ratings(self.run, session);
        others.sort_by_key(|rating| {
            Some(rating.rater.name) != session.navigation().last_viewed_judge
        });
        for rating in others.iter().filter(|rating| entry.is_answered_by(rating)) {
            let said = format!("{}: {}  ", rating.rater.name, rating.value);
            let mut reason = rating.note.as_deref().unwrap_or_default().to_owned();
            reason.extend(citations(rating, self.steps).map(|cited| format!(" ({cited})")));
            let tone = Mark::of(Some(&rating.value)).tone;
            outline.field(&said, tone, &reason, Tone::Plain);
        }
    }
}

/// The other raters' ratings of a run that are in view.
pub fn other_ratings(run: RunIndex, session: &Session) -> Vec<Rating> {
    let others = session.answers(Item::Run(run)).others();
    others.into_iter().map(|party| party.rating).collect()
}

/// The other raters' answers, one glyph each. For a failure mode, only the "yes" answers are shown.
fn other_raters_glyphs(entry: &Entry, others: &[Rating]) -> Row {
    let theirs = others
        .iter()
        .filter(|rating| entry.is_answered_by(rating) && !rating.rater.is_stored());
    let shown = theirs.filter(|rating| entry.mode.is_none() || rating.value == verdict::YES);
    let mut row = Row::of(" ", Tone::Plain);
    for rating in shown.take(MAX_OTHER_ANSWERS) {
        row = match Mark::of(Some(&rating.value)) {
            _ if entry.mode.is_some() => row.put("✗", Tone::Bad),
            Mark::OTHER => row.put(format!("{:.4} ", rating.value.as_str()), Mark::OTHER.tone),
            Mark { glyph, tone } => row.put(glyph, tone),
        };
    }
    row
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
