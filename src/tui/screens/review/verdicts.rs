//! The verdicts pane: the questions about a run, with the reviewer's answers and the other raters'.

use ratatui::layout::Rect;
use runjury_core::{Item, ItemKind, Place, ReviewerRole, RunIndex, Session};
use runjury_model::{Checkpoint, Name, QuestionId, Rating};

use super::verdict_rows::{VerdictPainter, others_row};
use crate::tui::action::Action;
use crate::tui::screen::Context;
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Canvas, Focus, Row, Scroll};

/// A row of the pane: the outcome, a checkpoint, a question or a failure mode.
#[derive(Clone)]
pub struct Entry {
    pub question: QuestionId,
    pub place: Place,
    pub title: String,
    /// The question, the checkpoint or the definition in full.
    pub text: String,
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
        let mut title = checkpoint.text.to_string();
        title.extend(
            checkpoint
                .weight
                .filter(|&weight| weight > 0.0)
                .map(|weight| format!(" (weight {weight})")),
        );
        title.extend(checkpoint.is_gate.then_some(" (missing it scores 0)"));
        let entry = Self::whole(QuestionId::Checkpoint, &title, &title);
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

    pub fn is(&self, question: QuestionId, checkpoint: Option<Name>) -> bool {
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
    pub scroll: Scroll,
}

impl Verdicts {
    /// Lists the entries of a run. In a dispute the cursor starts on the disputed one.
    pub fn of(run: RunIndex, session: &Session) -> Self {
        let mut entries = vec![Entry::whole(
            QuestionId::Outcome,
            "Outcome",
            &session
                .settings()
                .codebook
                .question(QuestionId::Outcome)
                .map_or(String::new(), |asked| asked.prompt),
        )];
        let checkpoints = session.view(run).checkpoints();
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

        let mut scroll = Scroll::default();
        if let Some((dispute, case)) = session.navigation().case_of(Item::Run(run))
            && case.step.is_none()
        {
            let (question, checkpoint) = (dispute.question, case.checkpoint);
            let known = entries
                .iter()
                .position(|entry| entry.is(question, checkpoint));
            let before_modes = entries.partition_point(|entry| entry.mode.is_none());
            if known.is_none() {
                entries.insert(before_modes, Entry::unasked(question, checkpoint, session));
            }
            scroll.go_to(known.unwrap_or(before_modes));
        }
        Self {
            run,
            entries,
            scroll,
        }
    }

    fn item(&self) -> Item {
        Item::Run(self.run)
    }

    pub fn outcome(&self) -> &Entry {
        &self.entries[0]
    }

    pub fn focused(&self) -> &Entry {
        self.entries.get(self.scroll.at()).unwrap_or(self.outcome())
    }

    /// Keeps the cursor on its entry, although others may have come or gone.
    pub fn resume(&mut self, earlier: &Self) {
        let was = earlier.focused();
        let same = self
            .entries
            .iter()
            .position(|entry| entry.is(was.question, was.place.part.checkpoint()));
        self.scroll.go_to(same.unwrap_or(0));
    }

    /// Moves down if the next entry is a checkpoint, so that each checkpoint takes one key.
    pub fn go_to_next_checkpoint(&mut self) {
        let next = self.entries.get(self.scroll.at() + 1);
        if next.is_some_and(Entry::is_checkpoint) {
            self.scroll.go_to(self.scroll.at() + 1);
        }
    }

    /// The entries in view. The failure modes are listed only while the pane has the focus.
    fn shown(&self, focus: Focus) -> usize {
        match focus {
            Focus::Here => self.entries.len(),
            Focus::Elsewhere => self.entries.partition_point(|entry| entry.mode.is_none()),
        }
    }

    /// The rows that the pane asks for. It asks for none while only the outcome is to be given.
    pub fn rows_needed(&mut self, body: Rect, painter: &VerdictPainter<'_>) -> u16 {
        let shown = self.shown(painter.focus);
        if shown == 1 && painter.focus == Focus::Elsewhere && !painter.wants_modes() {
            return 0;
        }
        self.scroll.invalidate();
        let (entries, focused) = (&self.entries, self.scroll.at());
        self.scroll
            .rows_needed(body.width, shown, body.height, |at| {
                painter.block(entries, at, focused)
            })
    }

    pub fn fit(&mut self, area: Rect, painter: &VerdictPainter<'_>) {
        let (entries, focused) = (&self.entries, self.scroll.at());
        self.scroll.fit(area, self.shown(painter.focus), |at| {
            painter.block(entries, at, focused)
        });
    }

    pub fn follow(&mut self, action: Action) -> bool {
        self.scroll.follow(action, self.entries.len())
    }

    /// Goes to the first checkpoint that I have not rated.
    pub fn go_to_unrated(&mut self, session: &Session) {
        let answers = session.answers(self.item());
        let is_unrated = |entry: &Entry| {
            entry.is_checkpoint()
                && answers
                    .mine(entry.question, entry.place.part)
                    .value
                    .is_none()
        };
        self.scroll
            .go_to(self.entries.iter().position(is_unrated).unwrap_or(0));
    }

    /// How many checkpoints I have rated, and how many there are.
    fn progress(&self, session: &Session) -> (usize, usize) {
        let answers = session.answers(self.item());
        let checkpoints = self.entries.iter().filter(|entry| entry.is_checkpoint());
        let rated = checkpoints.clone().filter(|entry| {
            answers
                .mine(entry.question, entry.place.part)
                .value
                .is_some()
        });
        (rated.count(), checkpoints.count())
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, cx: &Context) {
        let (rated, checkpoints) = self.progress(&cx.session);
        let name = match cx.session.answers(self.item()).role() {
            ReviewerRole::Adjudicator => "Ruling".into(),
            ReviewerRole::Rater if checkpoints == 0 => "Your verdict".into(),
            ReviewerRole::Rater => format!("Checkpoints, {rated} of {checkpoints} rated"),
        };
        let mut title = super::pane_title(&name, focus);
        if cx.session.view(self.run).has_stale_label() {
            title = title.put(" (stale)", Tone::Warn);
        }
        if checkpoints > 0 {
            let [enter, pass, partial, fail] = [
                Action::NextPane,
                Action::Pass,
                Action::Partial,
                Action::Fail,
            ]
            .map(|action| cx.key(action));
            let first = if focus == Focus::Here {
                String::new()
            } else {
                format!("{enter}, then ")
            };
            title = title.put(
                format!(" · {first}{pass} met  {partial} partly  {fail} not met"),
                Tone::Dim,
            );
        }
        if let more @ 1.. = self.shown(focus).saturating_sub(self.scroll.visible().end) {
            title = title.put(format!(" · ↓{more} more"), Tone::Dim);
        }
        canvas.rule(area, title);
        match focus {
            Focus::Here => self.scroll.draw(canvas, focus, 2),
            Focus::Elsewhere => self.scroll.draw_unmarked(canvas),
        }
    }

    /// My verdict and the others' on one line, shown while the pane is hidden. Their names take up to `room` columns.
    pub fn summary_row(&self, room: usize, session: &Session) -> Row {
        let outcome = self.outcome();
        let mine = session
            .answers(self.item())
            .mine(outcome.question, outcome.place.part)
            .value;
        let Mark { glyph, tone } = Mark::of(mine.as_deref());
        let mut row = Row::of(" yours ", Tone::Dim).put(
            format!("{glyph} {}", mine.unwrap_or_default()).trim_end(),
            tone,
        );
        if session.view(self.run).has_stale_label() {
            row = row.put(" (stale)", Tone::Warn);
        }
        row.join(others_row(outcome, &other_ratings(self.run, session), room))
            .put(" ─", Tone::Dim)
    }
}

/// The other raters' ratings of a run that are in view.
pub fn other_ratings(run: RunIndex, session: &Session) -> Vec<Rating> {
    let others = session.answers(Item::Run(run)).others();
    others.into_iter().map(|party| party.rating).collect()
}
