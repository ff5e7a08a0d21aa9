//! The table of runs.

mod columns;
mod frequencies;
mod preview;
mod selection;

use anyhow::{Context as _, Result};
use ratatui::layout::{Position, Rect};
use runjury_core::{
    Blinding, Dependency, Generation, Hits, IndexChanges, Item, ItemKind, RunIndex, SearchRuns,
    Sort,
};
use runjury_model::text;

pub use self::columns::RunColumn;
use self::columns::{MEASURED_ROWS, Measured};
use self::preview::Preview;
use self::selection::Selection;
use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Cursor, Focus, Row, Table, split_top};

/// All the runs that the filter keeps, or those behind a figure.
#[derive(Default)]
pub struct RunsScreen {
    rows: Vec<RunIndex>,
    cursor: Cursor,
    measured: Measured,
    preview: Preview,
    table: Table,
    /// The label generation that the columns were measured at.
    labels: Generation,
    selection: Selection,
    sort: Option<Sort>,
    subset: Option<Subset>,
    listing: Job<Hits>,
    share_searched: f64,
    /// The new list being built after more runs have arrived, while `rows` stays in view.
    refreshed: Option<Vec<RunIndex>>,
    /// Before linking: how many runs have been considered for the list, and at which generation.
    loading_progress: Option<(usize, Generation)>,
    /// The run to put the cursor on once it is listed.
    pending_focus: Option<RunIndex>,
    /// The run that Review was on when this screen was last entered.
    reviewed: Option<Item>,
}

/// The runs behind a figure on another screen.
struct Subset {
    title: String,
    runs: Vec<RunIndex>,
    /// The filter that the figure was computed under.
    filter: String,
}

impl RunsScreen {
    pub fn for_subset(title: String, mut runs: Vec<RunIndex>, cx: &Context) -> Self {
        runs.sort_unstable();
        runs.dedup();
        Self {
            subset: Some(Subset {
                title,
                runs,
                filter: cx.session.filter().source().into(),
            }),
            reviewed: cx.session.navigation().last_opened(ItemKind::Run),
            ..Self::default()
        }
    }

    fn focused(&self) -> Option<RunIndex> {
        self.rows.get(self.cursor.at).copied()
    }

    /// Empties the list, remembering the focused run for later unless it is the first.
    fn clear(&mut self) {
        if self.cursor.at > 0 {
            self.pending_focus = self.pending_focus.or(self.focused());
        }
        self.rows.clear();
        self.cursor.at = 0;
        self.refreshed = None;
    }

    fn extend(&mut self, runs: Vec<RunIndex>, cx: &Context) {
        if let Some(at) = runs.iter().position(|&run| Some(run) == self.pending_focus) {
            self.cursor.at = self.rows.len() + at;
            self.pending_focus = None;
        }
        let is_measured = self.rows.len() >= MEASURED_ROWS && self.measured.constants.is_empty();
        self.rows.extend(runs);
        if !is_measured {
            self.measured = Measured::of(&self.rows, cx);
        }
    }

    /// Lists newly loaded runs before linking. A filter with text to search for lists nothing until then.
    fn list_while_loading(&mut self, cx: &Context) {
        let session = &cx.session;
        let now = session.generation(Dependency::View);
        let listed = match self.loading_progress {
            Some((listed, then)) if then == now => listed,
            _ => {
                self.clear();
                0
            }
        };
        let runs = session.input().runs();
        self.loading_progress = Some((runs.len(), now));
        let filter = session.filter();
        if runs.len() > listed && !filter.has_text() {
            let kept = runs
                .skip(listed)
                .filter(|&run| filter.matches_summary(session.view(run)));
            self.extend(kept.collect(), cx);
        }
    }

    fn sort_by(&mut self, sort: Sort) {
        self.sort = Some(sort);
        self.cursor.at = 0;
        self.listing.invalidate();
    }

    fn is_searching(&self, cx: &Context) -> bool {
        self.listing.is_running() && self.refreshed.is_none() && cx.session.filter().has_text()
    }

    fn back(&mut self, cx: &Context) -> Reply {
        if self.is_searching(cx) {
            self.listing.stop();
            self.refreshed = None;
            return Reply::Say("The search was stopped, so this list is incomplete.".into());
        }
        if self.selection.len() > 0 {
            self.selection.clear();
            return Reply::Done;
        }
        let earlier = self.subset.as_ref().map_or("", |subset| &subset.filter);
        if cx.session.filter().source() == earlier {
            return Reply::Unhandled;
        }
        self.pending_focus = self.focused();
        Reply::Filter {
            source: earlier.into(),
            of: ItemKind::Run,
        }
    }

    fn heading(&self, cx: &Context) -> Row {
        let total = cx.session.input().runs().len();
        let counted = if self.rows.len() == total {
            text::count(total, "run")
        } else {
            format!("{} of {total} runs", self.rows.len())
        };

        let mut remarks = Vec::new();
        if let Some(subset) = &self.subset {
            remarks.push(subset.title.clone());
        }
        if self.selection.len() > 0 {
            remarks.push(format!("{} selected", self.selection.len()));
        }
        if let Some(Sort { field, descending }) = &self.sort {
            let order = if *descending { ", largest first" } else { "" };
            remarks.push(format!("by {field}{order}"));
        }
        if self.is_searching(cx) {
            remarks.push(self.progress(cx));
        }

        let mut row = Row::of(counted, Tone::Strong);
        for remark in remarks {
            row = row.put(" · ", Tone::Dim).put(remark, Tone::Accent);
        }
        row = row.put(super::blind_caption(cx), Tone::Accent);
        if !self.measured.constants.is_empty() {
            row = row.put(
                format!(" · all have {}", self.measured.constants.join(", ")),
                Tone::Dim,
            );
        }
        row
    }
}

impl Screen for RunsScreen {
    fn enter(&mut self, cx: &mut Context) -> Result<()> {
        let reviewed = cx.session.navigation().last_opened(ItemKind::Run);
        if std::mem::replace(&mut self.reviewed, reviewed) != reviewed {
            let run = reviewed.and_then(Item::run);
            match self.rows.iter().position(|&row| Some(row) == run) {
                Some(at) => self.cursor.at = at,
                None if self.rows.is_empty() => self.pending_focus = run,
                None => {}
            }
        }
        Ok(cx.session.revealer().disclose_all(ItemKind::Run)?)
    }

    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        if !cx.session.input().is_linked() {
            self.list_while_loading(cx);
            return Ok(Reply::Done);
        }
        let now = cx.session.generation(Dependency::View);
        if self.listing.needs_run(now) {
            if self.listing.is_result_valid(now) {
                self.refreshed = Some(Vec::new());
            } else {
                self.clear();
            }
            self.share_searched = 0.0;
            let snapshot = cx.session.snapshot();
            let among = self.subset.as_ref().map(|subset| subset.runs.clone());
            let sort = self.sort.clone();
            self.listing
                .stream(now, snapshot.cancellation(), &cx.waker, move |reporter| {
                    Ok(snapshot.ask(SearchRuns {
                        among,
                        sort,
                        found: |hits| reporter.report(hits),
                    })?)
                });
        }
        while let Some(hits) = self.listing.take() {
            self.share_searched = hits.share_searched;
            match &mut self.refreshed {
                Some(refreshed) => refreshed.extend(hits.runs),
                None => self.extend(hits.runs, cx),
            }
        }
        if !self.listing.is_running() {
            if let Some(refreshed) = self.refreshed.take() {
                self.clear();
                self.extend(refreshed, cx);
            }
            self.pending_focus = None;
        }
        let labels = cx.session.generation(Dependency::RunLabels);
        if std::mem::replace(&mut self.labels, labels) != labels {
            self.measured = Measured::of(&self.rows, cx);
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        match self.listing.readiness() {
            Readiness::Loading | Readiness::Working if self.rows.is_empty() => Readiness::Working,
            Readiness::Loading | Readiness::Working => Readiness::Ready,
            settled => settled,
        }
    }

    fn progress(&self, cx: &Context) -> String {
        if !self.is_searching(cx) {
            return "Loading…".into();
        }
        format!(
            "searched {:.0}%, {} stops",
            self.share_searched * 100.0,
            cx.key(Action::Back)
        )
    }

    fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        self.clear();
        self.listing.invalidate();
        self.preview = Preview::default();
        self.pending_focus = self.pending_focus.and_then(|run| moves.run(run));
        self.selection.follow(moves);
        self.reviewed = self.reviewed.and_then(|item| moves.item(item));
        if let Some(subset) = &mut self.subset {
            subset.runs = subset
                .runs
                .iter()
                .filter_map(|&run| moves.run(run))
                .collect();
        }
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        Ok(match action {
            Action::Open => Reply::Browse {
                from: Item::Run(self.focused().context("There is nothing here to open.")?),
                items: self.rows.iter().copied().map(Item::Run).collect(),
            },
            Action::Search => super::ask_filter(ItemKind::Run, cx),
            Action::Sort => super::ask_sort(ItemKind::Run, cx),
            Action::Columns => super::ask_setting("Show or hide a column", columns::choices(cx)),
            Action::Frequencies => frequencies::ask_field(cx),
            Action::ReverseSort => {
                let sort = self.sort.take().unwrap_or("task".into());
                self.sort_by(Sort {
                    descending: !sort.descending,
                    ..sort
                });
                Reply::Done
            }
            Action::Back => self.back(cx),
            Action::Select => {
                self.selection.toggle(self.focused().as_slice());
                Reply::Perform(Action::Down)
            }
            Action::SelectAll => {
                self.selection.toggle(&self.rows);
                Reply::Done
            }
            Action::Pass | Action::Fail | Action::Choices => {
                self.selection.label(action, &self.rows, cx)?
            }
            _ => Reply::handled(self.cursor.follow(action, self.rows.len())),
        })
    }

    fn set(&mut self, setting: Setting, cx: &mut Context) -> Result<Reply> {
        match setting {
            Setting::Sort(field) => self.sort_by(Sort {
                field,
                descending: false,
            }),
            Setting::Column(column) => {
                columns::toggle(&mut cx.run_columns, column);
                self.measured = Measured::of(&self.rows, cx);
            }
            _ => {}
        }
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, cx: &Context) {
        let has_preview = self.focused().is_some() && cx.session.blinding() != Blinding::Runs;
        let (list, below) = split_top(
            body,
            body.height
                - if has_preview {
                    Preview::height(body)
                } else {
                    0
                },
        );
        self.cursor.fit(split_top(list, 2).1, self.rows.len());
        self.preview.fit(below, self.focused(), cx);
        let width = usize::from(body.width).saturating_sub(1);
        self.table = Table::fit(self.measured.columns.clone(), width);
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        canvas.rule(body, self.heading(cx));
        canvas.row(body, 1, Row::of(" ", Tone::Plain).join(self.table.header()));
        canvas.list(&self.cursor, Focus::Here, |at| {
            let run = self.rows[at];
            let mark = if self.selection.contains(run) {
                "•"
            } else {
                " "
            };
            let cells = self.measured.cells(cx.session.view(run), &cx.session);
            Row::of(mark, Tone::Accent).join(self.table.row(cells))
        });
        self.preview.draw(canvas, cx);
        if self.rows.is_empty() {
            let advice = match cx.session.input().runs().len() {
                0 => format!(
                    "No runs were found in these files. {} says what became of each file. Runs that are written later show up here.",
                    cx.key(Action::Problems)
                ),
                _ => format!(
                    "No run matches. {} clears the filter.",
                    cx.key(Action::Back)
                ),
            };
            canvas.paragraph(split_top(body, 3).1, "  ", &advice, Tone::Dim);
        }
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        self.rows
            .get(self.cursor.visible())
            .unwrap_or_default()
            .to_vec()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        use Action::*;
        if self.selection.len() > 0 {
            return vec![
                (Select, "select"),
                (SelectAll, "all"),
                (Pass, "pass"),
                (Fail, "fail"),
                (Choices, "mode"),
                (Back, "select none"),
            ];
        }
        vec![
            (Open, "open"),
            (Search, "filter"),
            (Sort, "sort"),
            (Frequencies, "count by"),
            (Columns, "columns"),
            (NextScreen, "next screen"),
            (Quit, "quit"),
            (Select, "select"),
        ]
    }

    fn focused_text(&self, cx: &Context) -> String {
        self.focused()
            .map_or(String::new(), |run| cx.session.view(run).id())
    }
}
