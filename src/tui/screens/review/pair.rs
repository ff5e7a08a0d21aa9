//! Two runs of a task side by side, aligned on their calls.

use std::collections::HashSet;

use anyhow::{Context as _, Result, bail};
use ratatui::layout::{Position, Rect};
use runjury_analysis::compare::{StepPair, pair_steps};
use runjury_core::{Dependency, Generation, IndexChanges, Item, RunIndex};
use runjury_model::{Call, Run, StepIndex};

use super::steps::StepPainter;
use super::timeline::SearchDirection;
use crate::tui::action::Action;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Canvas, Click, Focus, Fold, Row, Scroll, split_top};

/// The width of the mark between the two sides, including a space on each side.
const MARK_COLUMNS: usize = 3;

pub struct PairScreen {
    indexes: [RunIndex; 2],
    runs: [Run; 2],
    /// The generation that the runs were read at.
    generation: Generation,
    pairs: Vec<StepPair>,
    unfolded: HashSet<usize>,
    scroll: Scroll,
}

impl PairScreen {
    /// Opens on the first calls that differ.
    pub fn open(indexes: [RunIndex; 2], cx: &mut Context) -> Result<Self> {
        let session = &mut cx.session;
        let runs = [
            session.revealer().read(indexes[0])?,
            session.revealer().read(indexes[1])?,
        ];
        let mut screen = Self {
            indexes,
            generation: session.generation(Dependency::View).without_arrivals(),
            pairs: pair_steps([&runs[0].steps, &runs[1].steps]),
            runs,
            unfolded: HashSet::new(),
            scroll: Scroll::default(),
        };
        let first = (0..screen.pairs.len()).find(|&at| screen.differs(at));
        screen.scroll.go_to(first.unwrap_or(0));
        Ok(screen)
    }

    fn differs(&self, at: usize) -> bool {
        mark(&self.runs, self.pairs[at]).1 == Tone::Bad
    }

    fn toggle(&mut self, action: Action) {
        let at = self.scroll.at();
        let was_unfolded = self.unfolded.remove(&at);
        if action == Action::Right || (action == Action::Open && !was_unfolded) {
            self.unfolded.insert(at);
        }
        self.scroll.invalidate();
        self.scroll.go_to(at);
    }

    fn go_to_difference(&mut self, direction: SearchDirection) -> Result<()> {
        let next = direction
            .cycle_from(self.scroll.at(), self.pairs.len())
            .find(|&at| self.differs(at));
        self.scroll
            .go_to(next.context("The two runs made the same calls.")?);
        Ok(())
    }
}

fn side_width(body: Rect) -> usize {
    usize::from(body.width).saturating_sub(1 + MARK_COLUMNS) / 2
}

/// The symbol between a pair of steps: how their calls compare, or a plain divider for messages.
fn mark(runs: &[Run; 2], pair: StepPair) -> (&'static str, Tone) {
    let call = |side: usize| -> Option<&Call> { runs[side].steps[pair[side]?].call() };
    match (call(0), call(1)) {
        (None, None) => ("│", Tone::Dim),
        (Some(a), Some(b)) if a.arguments == b.arguments && a.failed == b.failed => {
            ("=", Tone::Good)
        }
        (Some(_), Some(_)) => ("≠", Tone::Bad),
        (Some(_), None) => ("<", Tone::Bad),
        (None, Some(_)) => (">", Tone::Bad),
    }
}

impl Screen for PairScreen {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::View).without_arrivals();
        if std::mem::replace(&mut self.generation, now) != now {
            let at = self.scroll.at();
            *self = Self::open(self.indexes, cx)?;
            self.scroll.go_to(at);
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        Readiness::Ready
    }

    fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        let [Some(left), Some(right)] = self.indexes.map(|index| moves.run(index)) else {
            return AfterReload::Gone;
        };
        self.indexes = [left, right];
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        match action {
            Action::Open | Action::Left | Action::Right => self.toggle(action),
            Action::NextDifference => self.go_to_difference(SearchDirection::Forward)?,
            Action::PreviousDifference => self.go_to_difference(SearchDirection::Backward)?,
            Action::SwitchView => cx.preferences.switch_view(),
            Action::SwitchRendering => cx.preferences.switch_rendering(),
            Action::Compare => {
                let [left, right] = self.indexes;
                let replies = [
                    Reply::Perform(Action::Back),
                    Reply::Open(Item::Run(left)),
                    Reply::Set(Setting::Reference(Some(right))),
                ];
                return Ok(Reply::Several(replies.into()));
            }
            _ if !action.screens().is_empty() => {
                bail!("That works on one run; {} goes back.", cx.key(Action::Back))
            }
            _ => return Ok(Reply::handled(self.scroll.follow(action, self.pairs.len()))),
        }
        self.scroll.invalidate();
        Ok(Reply::Done)
    }

    fn set(&mut self, _: Setting, _: &mut Context) -> Result<Reply> {
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.scroll.click(point)
    }

    fn lay_out(&mut self, body: Rect, cx: &Context) {
        let width = side_width(body);
        let block = |at: usize| {
            let pair = self.pairs[at];
            let fold = Fold::open_if(self.unfolded.contains(&at));
            let [left, right] = [0, 1].map(|side| {
                let painter = StepPainter::new(&self.runs[side], cx.preferences, width);
                pair[side].map_or(Vec::new(), |step| {
                    painter
                        .paint(StepIndex::new(step), fold, Row::default())
                        .rows()
                })
            });
            let row = |line: usize| {
                let (glyph, tone) = if line == 0 {
                    mark(&self.runs, pair)
                } else {
                    ("│", Tone::Dim)
                };
                let [left, right] =
                    [&left, &right].map(|side| side.get(line).cloned().unwrap_or_default());
                left.fit_to_width(width)
                    .put(format!(" {glyph} "), tone)
                    .join(right)
            };
            (0..left.len().max(right.len())).map(row).collect()
        };
        self.scroll
            .fit(split_top(body, 1).1, self.pairs.len(), block);
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let [left, right] = self.indexes.map(|index| {
            let view = cx.session.view(index);
            let Mark { glyph, tone } = Mark::of(view.outcome().as_deref());
            Row::of(format!("{glyph} "), tone).put(view.name_in_task(), Tone::Strong)
        });
        let left = left.ruled(side_width(body) + MARK_COLUMNS);
        let right = right.ruled(usize::from(body.width).saturating_sub(left.width()));
        canvas.row(body, 0, left.join(right));
        self.scroll.draw(canvas, Focus::Here, 0);
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        use Action::*;
        vec![
            (NextDifference, "difference"),
            (Open, "unfold"),
            (Compare, "right as plan"),
            (SwitchView, "compact"),
            (Back, "back"),
        ]
    }

    fn title(&self, room: usize, cx: &Context) -> String {
        runjury_model::text::fit_name(&cx.session.view(self.indexes[0]).task().id, room)
    }

    fn item(&self) -> Option<Item> {
        Some(Item::Run(self.indexes[0]))
    }

    fn focused_text(&self, _: &Context) -> String {
        let pair = self.pairs.get(self.scroll.at());
        let sides = pair.into_iter().flatten().zip(&self.runs);
        let texts = sides.filter_map(|(at, run)| Some(run.steps[(*at)?].texts().join("\n")));
        Vec::from_iter(texts).join("\n\n")
    }
}
