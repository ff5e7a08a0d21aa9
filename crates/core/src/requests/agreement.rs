//! Agreement between raters.

use std::collections::HashSet;

use anyhow::{Result, anyhow, ensure};
use runjury_model::{JudgeCriteria, RaterId, Scale, text};

use super::{Request, Scope};
use crate::Error;
use crate::figures::{self, Agreement, Breakdown, Pairs};
use crate::labels::{Selection, Sheet};

/// Asks for agreement figures, grouped by question. The default gives the usual comparisons on every question.
#[derive(Clone, Debug, Default)]
pub struct AgreementRequest {
    /// A pattern for the questions to include, with `*` as a wildcard.
    pub question: Option<String>,
    /// The raters to compare, the reference first.
    pub raters: Vec<String>,
    /// Another judge to test the second rater against.
    pub versus: Option<String>,
    /// A judge to compare with the humans in the alternative annotator test, in place of `raters`.
    pub alt_test: Option<String>,
    pub pairs: Pairs,
    /// The scale of a question that the codebook does not declare.
    pub scale: Option<Scale>,
    pub positive: Option<String>,
    pub selection: Selection,
    /// A field to break the figures down by.
    pub by: Option<String>,
    /// Overrides the study's criteria for judges.
    pub criteria: Option<JudgeCriteria>,
}

impl Request for AgreementRequest {
    type Answer = Vec<Agreement>;

    fn answer(mut self, scope: &Scope) -> Result<Self::Answer> {
        let data = &*scope.data;
        if let Some(judge) = &self.alt_test {
            self.raters = vec![RaterId::Majority.to_string(), judge.clone()];
        }
        self.check_raters().map_err(Error::Invalid)?;
        let by = self.by.as_deref().map(|name| Breakdown::parse(name, data));
        let by = by.transpose().map_err(Error::Invalid)?;

        let mut agreements = Vec::new();
        // A question that these raters have not answered is an error only if no question gives a result.
        let mut refusal = None;
        for mut sheet in self.sheets(scope)? {
            scope.cancellation.check()?;
            if self.raters.is_empty()
                || self
                    .named()
                    .any(|name| RaterId::from(name.trim()).is_jury())
            {
                sheet.add_jury(data);
            }
            match self.comparison(&sheet, scope) {
                Ok(comparison) => {
                    agreements.extend(Agreement::table(data, &sheet, &comparison, by));
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        match refusal {
            Some(error) if agreements.is_empty() => Err(error),
            _ => Ok(agreements),
        }
    }
}

impl AgreementRequest {
    fn named(&self) -> impl Iterator<Item = &String> {
        self.raters.iter().chain(&self.versus)
    }

    fn check_raters(&self) -> Result<()> {
        let are_distinct = self.named().collect::<HashSet<_>>().len() == self.named().count();
        ensure!(
            self.raters.len() != 1 && are_distinct,
            "--raters needs two or more different raters"
        );
        ensure!(
            self.versus.is_none() || self.raters.len() == 2,
            "--versus needs exactly two --raters"
        );
        Ok(())
    }

    fn sheets(&self, scope: &Scope) -> Result<Vec<Sheet>> {
        let mut sheets = Sheet::all(&scope.data, &scope.unmasked_items()?, self.selection);
        if let Some(asked) = &self.question {
            let known = Vec::from_iter(sheets.iter().map(|sheet| sheet.question.text())).join(", ");
            sheets.retain(|sheet| text::glob(asked, &sheet.question.text()));
            ensure!(
                !sheets.is_empty(),
                "nobody has answered {asked:?}; the questions with ratings are [{known}]"
            );
        }
        Ok(sheets)
    }

    fn comparison(&self, sheet: &Sheet, scope: &Scope) -> Result<figures::Request> {
        let settings = &scope.data.catalog.settings;
        // A known rater who has not answered this question gives an empty result, not an error.
        let rater = |name: &String| match sheet.rater(name) {
            Err(_) if self.question.is_some() && scope.data.knows_rater(name.as_str().into()) => {
                Ok(name.as_str().into())
            }
            found => found,
        };
        let raters: Vec<RaterId> = self.raters.iter().map(rater).collect::<Result<_>>()?;
        ensure!(
            raters.iter().collect::<HashSet<_>>().len() == raters.len(),
            "two of --raters are one rater, since capitals do not count"
        );
        let declared = settings
            .codebook
            .question(sheet.question)
            .map(|known| known.scale);
        let positive = match (&self.positive, self.scale.as_ref().or(declared.as_ref())) {
            (Some(label), Some(scale)) => Some(
                scale
                    .read(label)
                    .map_err(|why| anyhow!("--positive: {why}"))?,
            ),
            (Some(label), None) => Some(Scale::spelling(label)),
            (None, _) => None,
        };
        Ok(figures::Request {
            raters,
            versus: self.versus.as_ref().map(rater).transpose()?,
            scale: self.scale.clone(),
            positive,

            pairs: self.pairs,
            criteria: self.criteria.unwrap_or(settings.judges),
            wants_alt_test: self.alt_test.is_some(),
        })
    }
}
