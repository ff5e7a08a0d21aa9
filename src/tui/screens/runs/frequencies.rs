//! How many runs have each value of a field, and how many of those passed.

use anyhow::{Context as _, Result};
use ratatui::layout::{Position, Rect};
use runjury_core::{Among, CountValues, Dependency, IndexChanges, ItemKind, RunIndex, ValueCount};
use runjury_model::text;

use crate::tui::action::{Action, Tab};
use crate::tui::job::Job;
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::routes::Route;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::screens::{ask_filter, blind_caption, routed};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Cell, Click, Column, Cursor, Focus, Row, Table, bar, split_top};

const BAR_COLUMNS: usize = 20;
/// A pass rate of 0% or 100% over no more runs than this counts as showing each one's outcome.
const MAX_REVEALED: usize = 100;

pub fn ask_field(cx: &Context) -> Reply {
    let fields = cx.session.input().fields(ItemKind::Run).into_iter();
    let choices = fields.map(|field| Choice::new(field.clone(), "", field));
    Reply::Ask(Overlay::picker(
        "Count the runs by",
        choices.collect(),
        |field: &String| {
            let screen = FrequencyScreen {
                field: field.clone(),
                ..FrequencyScreen::default()
            };
            Reply::Go(routed(Route::Within(Tab::Runs), screen))
        },
    ))
}

#[derive(Default)]
struct FrequencyScreen {
    field: String,
    counting: Job<Vec<ValueCount>>,
    counts: Vec<ValueCount>,
    cursor: Cursor,
}

impl FrequencyScreen {
    fn visible(&self) -> &[ValueCount] {
        self.counts.get(self.cursor.visible()).unwrap_or_default()
    }

    fn cells(&self, count: &ValueCount) -> [Cell; 5] {
        let most = self.counts.first().map_or(1, |first| first.runs.len());
        let rate = count.passed as f64 / count.scored as f64;
        let (passed, rate_bar) = match count.scored {
            0 => (String::new(), Row::default()),
            scored => (
                format!("{:>6} of {scored}", text::percent(rate)),
                bar(rate, None, BAR_COLUMNS, Tone::Good),
            ),
        };
        [
            Cell::name(&count.value, Tone::Plain),
            Cell::text(format!("{:>7}", count.runs.len()), Tone::Strong),
            Cell::Text(bar(
                count.runs.len() as f64 / most as f64,
                None,
                BAR_COLUMNS,
                Tone::Accent,
            )),
            Cell::text(passed, Tone::Plain),
            Cell::Text(rate_bar),
        ]
    }
}

impl Screen for FrequencyScreen {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::AllLabels);
        if cx.session.input().is_linked() && self.counting.needs_run(now) {
            let request = CountValues {
                field: self.field.clone(),
                among: Among::FilteredRuns,
            };
            self.counting
                .ask(now, cx.session.snapshot(), &cx.waker, request);
        }
        while let Some(counts) = self.counting.take() {
            self.counts = counts;
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.counting.readiness()
    }

    fn follow(&mut self, _: &IndexChanges) -> AfterReload {
        self.counting.invalidate();
        self.counts.clear();
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        Ok(match action {
            Action::Frequencies => ask_field(cx),
            Action::Search => ask_filter(ItemKind::Run, cx),
            Action::Open => {
                let count = self
                    .counts
                    .get(self.cursor.at)
                    .context("There is no value to filter on.")?;
                let source = format!(
                    "{} {}",
                    cx.session.filter().source(),
                    count.term(&self.field)
                );
                let filter = Reply::Filter {
                    source: source.trim().into(),
                    of: ItemKind::Run,
                };
                Reply::Several(vec![filter, Reply::Perform(Action::Back)])
            }
            _ => Reply::handled(self.cursor.follow(action, self.counts.len())),
        })
    }

    fn set(&mut self, _: Setting, _: &mut Context) -> Result<Reply> {
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, _: &Context) {
        self.cursor.fit(split_top(body, 2).1, self.counts.len());
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let title = format!(
            "{} of {}",
            text::count(self.counts.len(), "value"),
            self.field
        );
        canvas.rule(
            body,
            Row::of(title, Tone::Strong).put(blind_caption(cx), Tone::Accent),
        );
        if self.counts.is_empty() {
            let advice = format!(
                "No run in view has this field. {} chooses another.",
                cx.key(Action::Frequencies)
            );
            return canvas.paragraph(split_top(body, 2).1, "  ", &advice, Tone::Dim);
        }
        let columns = vec![
            Column::name(
                &self.field,
                Column::widest(self.visible().iter().map(|count| &count.value)).max(1),
            ),
            Column::fixed("   runs", 7),
            Column::optional("", BAR_COLUMNS, 0),
            Column::fixed("harness passed", 17),
            Column::optional("", BAR_COLUMNS, 1),
        ];
        let table = Table::fit(columns, usize::from(body.width).saturating_sub(1));
        canvas.row(body, 1, Row::of(" ", Tone::Plain).join(table.header()));
        canvas.list(&self.cursor, Focus::Here, |at| {
            Row::of(" ", Tone::Plain).join(table.row(self.cells(&self.counts[at])))
        });
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        let is_telling = |count: &&ValueCount| {
            count.runs.len() <= MAX_REVEALED
                && count.scored > 0
                && [0, count.scored].contains(&count.passed)
        };
        self.visible()
            .iter()
            .filter(is_telling)
            .flat_map(|count| count.runs.clone())
            .collect()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![
            (Action::Open, "filter on it"),
            (Action::Frequencies, "another field"),
            (Action::Back, "back"),
        ]
    }

    fn focused_text(&self, _: &Context) -> String {
        self.counts
            .get(self.cursor.at)
            .map_or(String::new(), |count| count.term(&self.field))
    }
}
