//! Splitting a mode: its pins one by one, each moved to another mode with a key.

use anyhow::{Context as _, Result, ensure};
use ratatui::layout::{Position, Rect};
use runjury_core::{
    Dependency, Generation, IndexChanges, Intent, Item, ModeChoice, ModeRow, Place, RunIndex,
};
use runjury_model::{FailureMode, LabelMethod, Name, Run, StepIndex};

use crate::tui::action::Action;
use crate::tui::coding;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::screens::review::StepPainter;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Focus, Fold, Row, Scroll, split_top};

/// The lines above the transcript: the title, the keys and the note.
const HEAD_LINES: u16 = 3;

pub struct SplitScreen {
    mode: FailureMode,
    pins: Vec<(RunIndex, Place)>,
    /// The index of the current pin, or `pins.len()` once all have been seen.
    at: usize,
    /// The pins that were moved, so that an undo can lead back to them.
    moved: Vec<usize>,
    /// The modes that the digits stand for.
    targets: Vec<Name>,
    run: Run,
    /// The pin and the generation that `run` was read for.
    read_for: Option<(usize, Generation)>,
    scroll: Scroll,
}

impl SplitScreen {
    pub fn open(row: &ModeRow, cx: &Context) -> Result<Self> {
        let mut pins = Vec::new();
        for &run in &row.runs {
            let answers = cx.session.answers(Item::Run(run));
            for place in answers.ticks(row.mode.question()) {
                pins.push((run, place));
            }
        }
        ensure!(
            !pins.is_empty(),
            "You have given no run this mode, and only your own labels can be moved."
        );
        Ok(Self {
            mode: row.mode.clone(),
            pins,
            at: 0,
            moved: Vec::new(),
            targets: Vec::new(),
            run: Run::default(),
            read_for: None,
            scroll: Scroll::default(),
        })
    }

    fn is_pinned(&self, pin: usize, cx: &Context) -> bool {
        let (run, place) = self.pins[pin];
        let answers = cx.session.answers(Item::Run(run));
        answers.ticks(self.mode.question()).contains(&place)
    }

    fn pin(&self) -> Result<(RunIndex, Place)> {
        self.pins
            .get(self.at)
            .copied()
            .context("That was the last pin.")
    }

    fn move_to(&mut self, choice: &ModeChoice, cx: &Context) -> Result<Reply> {
        let (run, place) = self.pin()?;
        let (target, _) = cx.session.modes().resolve(choice);
        ensure!(
            target.id != self.mode.id,
            "It has that mode; {} keeps it.",
            cx.key(Action::Select)
        );
        let mut change =
            cx.session
                .modes()
                .tick_change(choice, vec![(run, place)], LabelMethod::Singly);
        if self.is_pinned(self.at, cx) {
            let question = self.mode.question();
            let untick = Intent::Toggle { question, place };
            change.intents.push((Item::Run(run), untick));
        }
        if !self.targets.contains(&target.id) {
            self.targets.push(target.id);
        }
        self.moved.push(self.at);
        self.at += 1;
        Ok(Reply::Change {
            change,
            done: format!("Moved to \"{}\".", target.name),
        })
    }

    fn keys_row(&self, cx: &Context) -> Row {
        let mut row = Row::default();
        for (number, &mode) in self.targets.iter().enumerate() {
            let name = cx.session.settings().codebook.name_of(mode);
            row = row
                .put(format!(" {} ", cx.choice_key(number)), Tone::Accent)
                .put(format!("{name} "), Tone::Plain);
        }
        row.put(format!(" {} ", cx.key(Action::Choices)), Tone::Accent)
            .put("another mode, or a new one", Tone::Dim)
    }
}

impl Screen for SplitScreen {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        while let Some(&undone) = self.moved.last().filter(|&&pin| self.is_pinned(pin, cx)) {
            self.at = undone;
            self.moved.pop();
        }
        let now = Some((
            self.at,
            cx.session.generation(Dependency::View).without_arrivals(),
        ));
        if let Some(&(run, place)) = self.pins.get(self.at)
            && self.read_for != now
        {
            self.read_for = now;
            self.run = Run::default();
            self.scroll = Scroll::default();
            self.run = cx.session.revealer().read(run)?;
            let step = place.part.find_in(&self.run.steps);
            self.scroll.go_to(step.map_or(0, StepIndex::position));
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        Readiness::Ready
    }

    fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        for (run, _) in &mut self.pins {
            let Some(moved) = moves.run(*run) else {
                return AfterReload::Gone;
            };
            *run = moved;
        }
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        if let Some(number) = action.choice() {
            let target = self.targets.get(number).with_context(|| {
                format!(
                    "No mode has that key yet; {} chooses one.",
                    cx.key(Action::Choices)
                )
            })?;
            return self.move_to(&ModeChoice::Known(*target), cx);
        }
        Ok(match action {
            Action::Choices => {
                let (run, _) = self.pin()?;
                let notes = cx.session.view(run).notes();
                coding::ask_mode("Move it to", &[run], &notes, cx, |choice| {
                    Reply::Set(Setting::Mode(choice))
                })
            }
            Action::Select => {
                self.pin()?;
                self.at += 1;
                Reply::Done
            }
            _ => Reply::handled(self.scroll.follow(action, self.run.steps.len())),
        })
    }

    fn set(&mut self, setting: Setting, cx: &mut Context) -> Result<Reply> {
        match setting {
            Setting::Mode(choice) => self.move_to(&choice, cx),
            _ => Ok(Reply::Done),
        }
    }

    fn click(&mut self, point: Position) -> Click {
        self.scroll.click(point)
    }

    fn lay_out(&mut self, body: Rect, cx: &Context) {
        let width = usize::from(body.width).saturating_sub(1);
        let painter = StepPainter::new(&self.run, cx.preferences, width);
        let paint = |at| {
            painter
                .paint(StepIndex::new(at), Fold::Closed, Row::default())
                .rows()
        };
        self.scroll
            .fit(split_top(body, HEAD_LINES).1, self.run.steps.len(), paint);
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let title = Row::of(format!("Split \"{}\"", self.mode.name), Tone::Strong);
        let Ok((run, place)) = self.pin() else {
            canvas.rule(body, title);
            let summary = format!(
                "Moved {} of {}. {} goes back to the modes.",
                self.moved.len(),
                self.pins.len(),
                cx.key(Action::Back)
            );
            return canvas.paragraph(split_top(body, 2).1, "  ", &summary, Tone::Plain);
        };
        let view = cx.session.view(run);
        let position = format!(" · {}/{} · {}", self.at + 1, self.pins.len(), view.id());
        canvas.rule(body, title.put(position, Tone::Dim));
        canvas.row(body, 1, self.keys_row(cx));
        let notes = view.notes();
        if let Some(note) = notes
            .iter()
            .min_by_key(|note| note.step != place.step_index())
        {
            canvas.text(body, 2, &format!(" ✎ {}", note.line()), Tone::Accent);
        }
        self.scroll.draw(canvas, Focus::Here, 0);
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![
            (Action::Choices, "move"),
            (Action::Select, "keep"),
            (Action::Undo, "undo"),
            (Action::Back, "back"),
        ]
    }

    fn focused_text(&self, _: &Context) -> String {
        self.run
            .steps
            .get(self.scroll.at())
            .map_or(String::new(), |step| step.texts().join("\n"))
    }
}
