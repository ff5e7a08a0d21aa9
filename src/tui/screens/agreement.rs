//! Agreement between raters, with the runs behind every cell.

use anyhow::{Context, Result, ensure};
use ratatui::layout::Rect;

use crate::model::Name;
use crate::ratings::{Agreement, Item, Lead, Request, Selection, Sheet, Version};
use crate::report::{Table, tables};
use crate::text;
use crate::tui::action::Action;
use crate::tui::app::App;
use crate::tui::overlay::Choice;
use crate::tui::playlist::{Playlist, Purpose};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Cursor, Row, split_left, split_top};
use crate::tui::workers::Lane;

#[derive(Default)]
pub struct AgreementScreen {
    rows: Vec<Agreement>,
    pub cursor: Cursor,
    /// The focused cell of the confusion table, when that has the focus.
    cell: Option<(usize, usize)>,
    selection: Selection,
    by: Option<String>,
    pub is_outdated: bool,
    /// There are no figures yet for a key to act on.
    pub is_computing: bool,
    lane: Lane,
}

impl AgreementScreen {
    pub fn forget(&mut self) {
        self.lane.cancel();
        (self.rows, self.cell, self.is_outdated, self.is_computing) = (Vec::new(), None, true, false);
    }

    fn focused(&self) -> Result<&Agreement> {
        self.rows.get(self.cursor.at).context("There are no figures yet.")
    }

    /// The focused question's comparisons.
    pub fn table(&self) -> Table {
        let question = self.focused().ok().map(|focused| focused.question);
        tables::agreement(
            &self.rows.iter().filter(|row| Some(row.question) == question).cloned().collect::<Vec<_>>(),
        )
    }

    /// The items of the focused cell, or else all mismatches.
    fn chosen(&self) -> Result<Vec<(Item, Option<Name>)>> {
        let focused = self.focused()?;
        let in_cell = |cell| {
            focused
                .items
                .iter()
                .filter(|(.., given)| (given[0], given[1]) == cell)
                .map(|&(item, checkpoint, _)| (item, checkpoint))
                .collect()
        };
        Ok(self.cell.map_or_else(|| focused.mismatches(), in_cell))
    }

    pub fn lay_out(&mut self, body: Rect) {
        self.cursor.fit(
            split_top(
                split_top(body, 2).1,
                (self.rows.len().min(200) as u16).min(body.height * 2 / 5).max(1),
            )
            .0,
            self.rows.len(),
        );
    }
}

fn runs_of(items: &[(Item, Option<Name>)]) -> Vec<usize> {
    items.iter().filter_map(|(item, _)| if let Item::Run(run) = item { Some(*run) } else { None }).collect()
}

impl App {
    pub fn compute_agreement(&mut self) {
        let tasks = self
            .ratings
            .catalog
            .tasks
            .iter()
            .map(|task| task.key)
            .filter(|&key| !self.hides_colleagues(key))
            .map(Item::Task);
        let items: Vec<_> = self.open_runs().into_iter().map(Item::Run).chain(tasks).collect();
        let (ratings, sample, screen) =
            (self.ratings.clone(), self.options.sample.clone(), &mut self.agreement);
        let (selection, by) = (screen.selection, screen.by.clone());
        (screen.is_outdated, screen.is_computing) = (false, screen.rows.is_empty());
        screen.lane.start(&self.messages, move |reporter| {
            let chances = sample.chances(&ratings);
            let request = Request { sample: chances.as_ref(), ..Request::default() };
            let sheets = Sheet::all(&ratings, items.into_iter(), selection);
            let rows: Vec<_> = sheets
                .iter()
                .flat_map(|sheet| Agreement::table(&ratings, sheet, &request, by.as_deref()))
                .collect();
            reporter.report(move |app| {
                let screen = &mut app.agreement;
                let same = |row: &Agreement| {
                    screen.focused().is_ok_and(|was| {
                        (was.question, was.group, &was.raters) == (row.question, row.group, &row.raters)
                    })
                };
                screen.cursor.at = rows.iter().position(same).unwrap_or(0);
                (screen.rows, screen.is_computing) = (rows, false);
            });
        });
    }

    pub fn on_agreement(&mut self, action: Action) -> Result<bool> {
        let screen = &mut self.agreement;
        let last =
            screen.focused().ok().and_then(|focused| focused.confusion.as_ref()?.levels.checked_sub(1));
        match (action, screen.cell.zip(last)) {
            (Action::NextPane | Action::PreviousPane | Action::Back, Some(_)) => screen.cell = None,
            (Action::NextPane | Action::PreviousPane | Action::Right, None) => {
                screen.cell = last.map(|_| (0, 0))
            }
            (Action::Up, Some(((row, column), _))) => screen.cell = Some((row.saturating_sub(1), column)),
            (Action::Down, Some(((row, column), last))) => screen.cell = Some((last.min(row + 1), column)),
            (Action::Left, Some(((row, column), _))) => screen.cell = Some((row, column.saturating_sub(1))),
            (Action::Right, Some(((row, column), last))) => screen.cell = Some((row, last.min(column + 1))),
            (Action::Open, _) => {
                let focused = screen.focused()?;
                let said = |(row, column): (usize, usize)| {
                    Some(format!(
                        "{} {}, {} {}",
                        focused.raters[0],
                        focused.labels.get(row)?,
                        focused.raters[1],
                        focused.labels.get(column)?
                    ))
                };
                let title = screen
                    .cell
                    .and_then(said)
                    .unwrap_or_else(|| format!("{} differ", tables::raters(focused)));
                let (title, runs) = (format!("{}: {title}", focused.question), runs_of(&screen.chosen()?));
                self.show_runs(title, runs)?;
            }
            (Action::Disagreements, _) => {
                let (items, checkpoints): (Vec<_>, Vec<_>) = screen.chosen()?.into_iter().unzip();
                let playlist = Playlist {
                    checkpoints,
                    ..Playlist::new(Purpose::Adjudicate(screen.focused()?.question), items)
                };
                self.play(playlist, 0)?;
            }
            (Action::Expand, _) => {
                let (title, figures) = (
                    tables::raters(screen.focused()?),
                    tables::statistics(screen.focused()?).plain(usize::MAX),
                );
                self.show_text(&title, &figures);
            }
            (Action::WhichLabels, _) => {
                screen.selection.version =
                    [Version::Latest, Version::BlindOnly, Version::Blind][screen.selection.version as usize];
                self.compute_agreement();
            }
            (Action::BreakDown, _) => self.pick_grouping(&["checkpoint_kind"], |app, field| {
                app.agreement.by = field;
                app.agreement.forget();
                app.compute_agreement();
            }),
            (Action::Compare, _) => self.compare_judges()?,
            (Action::Export, _) => self.export_table(),
            _ => {
                let moved = screen.cursor.follow(action, screen.rows.len());
                screen.cell = screen.cell.filter(|_| !moved);
                return Ok(moved);
            }
        }
        Ok(true)
    }

    fn compare_judges(&mut self) -> Result<()> {
        let own = self.agreement.focused()?;
        let is_rival = |other: &&Agreement| {
            (other.question, other.group, other.raters[0], other.raters.len())
                == (own.question, own.group, own.raters[0], own.raters.len())
                && other.raters != own.raters
        };
        let mut choices = Vec::new();
        for other in self.agreement.rows.iter().filter(is_rival) {
            let (fixed, broken) = (own.fixed_from(other), other.fixed_from(own));
            let p = crate::stats::mcnemar_exact(fixed.len() as u64, broken.len() as u64);
            for (verb, items) in [("fixes", fixed), ("breaks", broken)] {
                let title = format!("{} {verb} {} of {}", own.raters[1], items.len(), other.raters[1]);
                choices.push(Choice::new(title.clone(), format!("McNemar p = {p:.3}"), move |app| {
                    app.show_runs(title.clone(), runs_of(&items))
                }));
            }
        }
        ensure!(!choices.is_empty(), "No other rater is compared with the same reference.");
        self.pick("Open the runs that", choices);
        Ok(())
    }

    pub fn draw_agreement(&self, canvas: &mut Canvas<'_>, body: Rect) {
        let screen = &self.agreement;
        let version = ["blind labels where there are any", "latest labels", "blind labels only"]
            [screen.selection.version as usize];
        canvas.rule(
            body,
            Row::of("Agreement", Tone::Strong).put(
                format!(" · {version}{}", if self.mask.blind { " · finished runs only" } else { "" }),
                Tone::Dim,
            ),
        );
        let Ok(focused) = screen.focused() else {
            let why = if screen.is_computing {
                "Computing…"
            } else {
                "No two raters have answered the same question yet. Label some runs."
            };
            return canvas.row(body, 2, Row::of(format!("  {why}"), Tone::Dim));
        };
        let widest = |cell: &dyn Fn(&Agreement) -> String| {
            screen.rows.iter().take(300).map(|row| text::width(&cell(row))).max().unwrap_or(0).max(8)
        };
        let about = |row: &Agreement| {
            format!("{} {}", row.group.unwrap_or_default(), row.question.replace("failure:", ""))
                .trim()
                .to_owned()
        };
        // The names come first, since the focused row's intervals are repeated below.
        let (about_width, raters_width) =
            (widest(&about).min(usize::from(body.width / 4)), widest(&tables::raters));
        let spare = usize::from(body.width).saturating_sub(about_width + raters_width + 11);
        let figure_widths = [[20, 22], [9, 22]].into_iter().find(|[a, b]| a + b <= spare).unwrap_or([9, 13]);
        let raters_width = raters_width.min(usize::from(body.width).saturating_sub(about_width + 33));
        let line = |cells: [String; 5], tone| {
            let widths = [about_width, raters_width, 5, figure_widths[0], figure_widths[1]];
            cells
                .into_iter()
                .zip(widths)
                .fold(Row::of(" ", tone), |row, (cell, width)| row.name(cell, width, tone))
        };
        canvas.row(
            body,
            1,
            line(["question", "raters", "n", "agreement", "beyond chance"].map(String::from), Tone::Dim),
        );
        canvas.list(&screen.cursor, screen.cell.is_none(), |at| {
            let row = &screen.rows[at];
            let symbol = |title| {
                [
                    ("agreement", ""),
                    ("kappa", "κ "),
                    ("weighted kappa", "κw "),
                    ("alpha", "α "),
                    ("Pearson r", "r "),
                ]
                .into_iter()
                .find(|(known, _)| *known == title)
                .map_or("MAE ", |pair| pair.1)
            };
            let lead = |at: usize| {
                row.leads
                    .get(at)
                    .map(|lead| Lead { interval: lead.interval.filter(|_| figure_widths[at] >= 20), ..*lead })
                    .map(|lead| format!("{}{}", symbol(lead.title), lead.text()))
                    .unwrap_or_default()
            };
            line(
                [
                    about(row),
                    tables::raters(row),
                    row.value("n").unwrap_or_default().to_string(),
                    lead(0),
                    lead(1),
                ],
                if at == screen.cursor.at { Tone::Strong } else { Tone::Plain },
            )
        });

        let below = split_top(body, 2 + screen.cursor.area.height).1;
        canvas.rule(
            below,
            Row::of(format!("{}: {}", focused.question, tables::raters(focused)), Tone::Strong)
                .put(format!("  {}/{}", screen.cursor.at + 1, screen.rows.len()), Tone::Dim),
        );
        let levels = focused.confusion.as_ref().map_or(0, |table| table.levels);
        let (figures, remarks) =
            split_top(split_top(below, 1).1, (levels + 2).max(focused.leads.len() + 1) as u16);
        let (left, right) = split_left(figures, 37);
        canvas.rows(
            left,
            focused.leads.iter().map(|lead| {
                Row::of(" ", Tone::Plain).cell(lead.title, 14, Tone::Dim).put(lead.text(), Tone::Strong)
            }),
        );
        if let Some(table) = &focused.confusion {
            let width = focused.labels.iter().map(|label| text::width(label)).max().unwrap_or(0).clamp(5, 10);
            let heading =
                focused.labels.iter().fold(Row::default().cell("", width, Tone::Dim), |row, label| {
                    row.put(" ", Tone::Dim).cell(label, width, Tone::Dim)
                });
            let row = |(at, label): (usize, &Name)| {
                (0..levels).fold(Row::default().cell(label, width, Tone::Dim), |row, column| {
                    let (count, tone) =
                        (table.at(at, column), if at == column { Tone::Good } else { Tone::Bad });
                    if screen.cell == Some((at, column)) {
                        row.cell(format!("[{count}]"), width + 1, Tone::Marked)
                    } else {
                        row.put(" ", tone).cell(
                            count.to_string(),
                            width,
                            if count > 0.0 { tone } else { Tone::Dim },
                        )
                    }
                })
            };
            let axes =
                Row::of(format!("rows {}, columns {}", focused.raters[0], focused.raters[1]), Tone::Dim);
            canvas.rows(right, [axes, heading].into_iter().chain(focused.labels.iter().enumerate().map(row)));
        }
        let said = text::clean(&tables::remarks(focused).join("\n")).into_owned();
        canvas.rows(
            remarks,
            text::wrap(&said, usize::from(body.width).saturating_sub(2).max(1))
                .into_iter()
                .map(|line| Row::of(format!(" {}", &said[line]), Tone::Warn)),
        );
    }
}
