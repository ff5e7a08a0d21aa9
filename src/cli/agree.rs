//! `agree`: agreement between raters.

use anyhow::Result;
use clap::Args;
use runjury_core::report::tables::overview;
use runjury_core::report::{Table, decision, remarks, tables};
use runjury_core::{Agreement, AgreementRequest, ItemKind, Pairs, Seen, Selection, Version};
use runjury_model::{JudgeCriteria, Scale};

use super::output::{Format, Output};
use super::source::Source;
use super::{Status, choice, print_stderr, share};

#[derive(Args)]
pub struct Agree {
    #[command(flatten)]
    source: Source,
    /// Only this question, in detail
    #[arg(long)]
    question: Option<String>,
    /// The raters to compare, the reference first; @majority and @final stand for the humans together, and @jury for the judges
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    raters: Vec<String>,
    /// Test the second rater against this other judge
    #[arg(long, value_name = "C", requires = "raters")]
    versus: Option<String>,
    /// The labels in order, for a question that no codebook declares
    #[arg(
        long,
        value_name = "L1,L2",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "categories"
    )]
    scale: Vec<String>,
    /// The labels, unordered, for a question that no codebook declares
    #[arg(long, value_name = "L1,L2", value_delimiter = ',')]
    categories: Vec<String>,
    /// The label that counts as positive
    #[arg(long, value_name = "L")]
    positive: Option<String>,
    /// Which of a reviewer's labels counts
    #[arg(long = "use", value_name = "WHICH", value_parser = choice::<Version>(), default_value = "blind")]
    version: Version,
    /// Break the figures down by model, checkpoint_kind, failure or any other field
    #[arg(long, value_name = "FIELD")]
    by: Option<String>,
    /// Compare failure modes on all runs, and not only on those that both raters failed
    #[arg(long)]
    all_runs: bool,
    /// Count the labels that were given to several runs at once
    #[arg(long)]
    with_bulk: bool,
    /// The TPR and TNR that a judge must be shown to reach [default: the study's, else 0.8]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    bar: Option<f64>,
    /// How closely TPR and TNR are to be known, on either side [default: the study's, else 0.05]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    precision: Option<f64>,
    /// Test whether this judge could replace a human
    #[arg(long, value_name = "JUDGE", conflicts_with = "raters")]
    alt_test: Option<String>,
    /// The judge's allowance in that test: 0.2 against experts, 0.15 skilled raters, 0.1 a crowd [default: the study's, else 0.15]
    #[arg(long, value_name = "E", value_parser = share)]
    epsilon: Option<f64>,
    /// Compare every pair of raters
    #[arg(long, conflicts_with_all = ["raters", "alt_test"])]
    all_pairs: bool,
    /// Keep the rows on judges as a benchmark's script read them (:stored) in a table
    #[arg(long)]
    stored: bool,
    /// Print every question in detail, with every statistic
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

impl Agree {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let study = session.settings().judges;
        let agreements = session.ask(AgreementRequest {
            question: self.question.clone(),
            raters: self.raters.clone(),
            versus: self.versus.clone(),
            alt_test: self.alt_test.clone(),
            pairs: if self.all_pairs {
                Pairs::All
            } else {
                Pairs::Usual
            },
            scale: self.typed_scale(),
            positive: self.positive.clone(),
            selection: Selection {
                version: self.version,
                all_runs: self.all_runs,
                with_bulk: self.with_bulk,
            },
            by: self.by.clone(),
            criteria: Some(JudgeCriteria {
                bar: self.bar.unwrap_or(study.bar),
                precision: self.precision.unwrap_or(study.precision),
                epsilon: self.epsilon.unwrap_or(study.epsilon),
                ..study
            }),
        })?;
        if agreements.is_empty() {
            print_stderr(
                "No two raters have answered the same question yet. Label some runs, or add a ratings file.",
            );
        }
        let named = agreements
            .iter()
            .flat_map(|agreement| &agreement.right_only_in);
        self.output.note_seen(
            &mut session,
            named.map(|(_, run, _)| run.index),
            &[Seen::Verdicts],
        );
        let by_question = agreements.chunk_by(|a, b| a.question == b.question);
        self.output.write(&agreements, || {
            if self.is_overview() {
                return Vec::from_iter(overview(&agreements));
            }
            by_question
                .flat_map(|agreements| self.tables(agreements))
                .collect()
        })?;
        Ok(status)
    }

    /// Whether nothing in particular was asked for, by someone who reads a terminal.
    fn is_overview(&self) -> bool {
        let is_particular = self.question.is_some()
            || self.by.is_some()
            || self.alt_test.is_some()
            || !self.raters.is_empty();
        !(is_particular || self.all || self.all_pairs || self.stored)
            && self.output.format() == Format::Table
    }

    fn typed_scale(&self) -> Option<Scale> {
        let spelled =
            |labels: &[String]| labels.iter().map(|label| Scale::spelling(label)).collect();
        match (&self.scale[..], &self.categories[..]) {
            ([], []) => None,
            ([], labels) => Some(Scale::Categories(spelled(labels))),
            (labels, _) => Some(Scale::Ordered(spelled(labels))),
        }
    }

    /// The tables on one question.
    fn tables(&self, agreements: &[Agreement]) -> Vec<Table> {
        let mut agreements = agreements.to_vec();
        let has_named_raters = !self.raters.is_empty() || self.alt_test.is_some();
        let folded = if self.stored || has_named_raters {
            None
        } else {
            remarks::remove_stored_raters(&mut agreements)
        };
        let mut summary = tables::agreement(&agreements);
        summary
            .notes
            .extend(folded.map(|note| format!("{note} --stored shows them.")));
        summary
            .notes
            .extend(remarks::on_all(&agreements, remarks::on));
        // There are many failure modes and groups, so their decisions are printed only with --question.
        // LaTeX omits all decisions, since they would end up in the caption.
        let is_wanted = self.question.is_some()
            || agreements
                .iter()
                .all(|agreement| !agreement.question.is_about_failure());
        if is_wanted && self.by.is_none() && self.output.format() != Format::Latex {
            for agreement in decision::leading(&agreements) {
                summary.notes.push(String::new());
                summary.notes.extend(decision::sentences(agreement));
                summary.notes.extend(decision::for_paper(agreement));
            }
        }
        let mut all = vec![summary];

        if self.all || has_named_raters || agreements.len() == 1 {
            for agreement in &agreements {
                let title = agreement.group.unwrap_or_default().to_string();
                all.extend(tables::confusion(agreement).map(|table| Table { title, ..table }));
                if self.all {
                    all.push(Table {
                        title: tables::raters(agreement),
                        ..tables::statistics(agreement)
                    });
                }
            }
        }
        all.extend(agreements.iter().filter_map(tables::judges));
        all
    }
}
