//! A judge's success rate over everything that it rated, corrected by the human labels.

use runjury_model::text::count;
use runjury_stats as stats;
use runjury_stats::{Labelled, Strata, Stratum};

use super::Chances;
use super::statistics::{Method, Statistic, Statistics};
use crate::labels::Item;

/// The judge's verdicts, split by whether the item has a human label that counts.
#[derive(Default)]
pub(super) struct Correction<'a> {
    /// Each eligible item's chance of being drawn, if there is a sample.
    chances: Option<&'a Chances>,
    labelled: Vec<Labelled>,
    unlabelled: Vec<f64>,
    /// Labels on items that could have been drawn, and were not.
    undrawn: usize,
    /// Drawn items that have no label yet.
    awaited: usize,
    /// Items that the sample was not drawn from.
    outside: usize,
}

impl<'a> Correction<'a> {
    pub fn new(chances: Option<&'a Chances>) -> Self {
        Self {
            chances,
            ..Self::default()
        }
    }

    /// Adds an item. `human` and `judge` are 1 for the positive label and otherwise 0.
    pub fn add(&mut self, item: Option<Item>, human: Option<f64>, judge: f64) {
        let chance = match self.chances {
            Some(chances) => item.and_then(|item| chances.get(&item).copied()),
            None => Some(1.0),
        };
        match (human, chance) {
            (_, None) => self.outside += 1,
            (Some(human), Some(chance)) if chance > 0.0 => self.labelled.push(Labelled {
                human,
                judge,
                weight: 1.0 / chance,
            }),
            (human, Some(chance)) => {
                self.undrawn += usize::from(human.is_some());
                self.awaited += usize::from(self.chances.is_some() && chance > 0.0);
                self.unlabelled.push(judge);
            }
        }
    }

    /// Adds the corrected rate to `out`, and returns warnings about it.
    pub fn measure(&self, out: &mut Statistics) -> Vec<String> {
        if self.labelled.is_empty() || self.unlabelled.is_empty() {
            return Vec::new();
        }
        let refusal = |why: &str| {
            vec![format!(
                "There is no corrected rate, since {why}. Label a random sample; `runjury sample` draws one."
            )]
        };
        let Some((estimate, low, high)) =
            stats::prediction_powered(&self.labelled, &self.unlabelled)
        else {
            return refusal("the human labels are all alike");
        };
        if self.is_selected_by_verdict() {
            return refusal(
                "the labelled items all have one verdict from the judge, and others do not",
            );
        }
        out.put_count(Statistic::Labelled, self.labelled.len());
        out.put_count(Statistic::Unlabelled, self.unlabelled.len());
        out.put(Statistic::CorrectedRate, Ok(estimate));
        out.put_interval(Statistic::CorrectedRate, Method::Normal, Ok((low, high)));
        self.cautions()
    }

    /// The items, stratified by the judge's verdict. Where there is a sample, only its labels count.
    pub fn strata(&self) -> Strata {
        Strata([1.0, 0.0].map(|verdict| {
            let mut labelled = self.labelled.clone();
            labelled.retain(|item| item.judge == verdict);
            let unlabelled = self.unlabelled.iter().filter(|&&other| other == verdict);
            Stratum::of(labelled.len() + unlabelled.count(), &labelled)
        }))
    }

    /// If items had unequal chances of being drawn, the plain TPR and TNR are biased. This adds
    /// weighted ones, and returns a warning.
    pub fn add_weighted_rates(&self, out: &mut Statistics) -> Option<&'static str> {
        /// Rounding alone can make a proportional sample's weights differ by about this ratio.
        const ROUNDING: f64 = 1.25;
        let weights = self.labelled.iter().map(|item| item.weight);
        if weights.clone().reduce(f64::max)? <= ROUNDING * weights.reduce(f64::min)? {
            return None;
        }
        let rates = self
            .strata()
            .rates()
            .ok_or("it takes labels of both kinds, under both verdicts");
        for (at, statistic) in [
            Statistic::WeightedTruePositiveRate,
            Statistic::WeightedTrueNegativeRate,
        ]
        .into_iter()
        .enumerate()
        {
            out.put(statistic, rates.map(|rates| rates[at].value));
            out.put_interval(
                statistic,
                Method::Normal,
                rates.map(|rates| (rates[at].low, rates[at].high)),
            );
        }
        Some(
            "Runs had unequal chances of being drawn, so only the weighted TPR and TNR hold for all of them.",
        )
    }

    /// Whether items seem to have been picked by the judge's verdict, as when only its failures
    /// are labelled. Such labels say nothing about the rest.
    pub fn is_selected_by_verdict(&self) -> bool {
        let Some(&Labelled { judge: verdict, .. }) = self.labelled.first() else {
            return false;
        };
        self.labelled.iter().all(|item| item.judge == verdict)
            && self.unlabelled.iter().any(|&other| other != verdict)
    }

    fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        if self.awaited > 0 {
            cautions.push(format!(
                "The sample has {} left to label, so these figures may yet move.",
                count(self.awaited, "item")
            ));
        }
        if self.outside > 0 {
            cautions.push(format!(
                "The corrected rate leaves out {} that the sample was not drawn from.",
                count(self.outside, "item")
            ));
        }
        if self.chances.is_none() {
            cautions.push("The labelled runs are not a drawn sample, so these figures and the corrected rate \
                 may not hold for the rest.".into());
        } else if self.undrawn > 0 {
            cautions.push(format!(
                "{} outside the drawn sample count for agreement, but not for the corrected rate.",
                count(self.undrawn, "label")
            ));
        }
        cautions
    }
}
