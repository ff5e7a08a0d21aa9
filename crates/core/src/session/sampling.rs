//! Drawing items for a team.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use runjury_model::Name;

use super::Session;
use crate::labels::ItemKind;
use crate::queue::{Design, Sample, SampleFile, Size, Team};
use crate::{Result, figures};

/// How many to draw.
pub enum Amount {
    Items(usize),
    /// As many runs as it takes to know this judge's TPR and TNR to this precision, or else to the study's.
    ForJudge {
        judge: String,
        precision: Option<f64>,
    },
}

/// A draw that extends any earlier one. Options that are not given keep their earlier values.
pub struct DrawRequest {
    pub kind: ItemKind,
    pub amount: Amount,
    pub seed: Option<u64>,
    pub strata: Vec<String>,
    pub equal: bool,
    pub reviewers: Vec<String>,
    pub overlap: Option<f64>,
    pub per_item: Option<usize>,
}

impl Session {
    /// Draws from what the filter keeps, and writes the study's sample. Returns how many were drawn, and of how many.
    pub fn draw_sample(&mut self, request: DrawRequest) -> Result<(usize, usize)> {
        let study = self.setup.study_folder.as_deref();
        let study = study.context(
            "a sample is kept in a study; run `runjury init` in the folder of runs first",
        )?;
        let file = SampleFile::lock(study)?;
        // Another command may have drawn while this one waited for the lock.
        let mut sample = Sample::read(study)?;
        self.use_sample(sample.clone())?;
        let (mut design, mut team) = match sample.of(request.kind) {
            Some(earlier) => (earlier.design.clone(), earlier.team.clone()),
            None => (Design::default(), Team::alone(self.me())),
        };
        design.equal |= request.equal;
        design.seed = request.seed.unwrap_or(design.seed);
        if !request.strata.is_empty() {
            design.strata = request.strata;
        }
        match self.filter.source() {
            "" => self.set_filter(&design.filter, request.kind)?,
            // The stored filter may have spaces around it.
            typed if typed != design.filter.trim() => design.filter = typed.into(),
            _ => {}
        }
        if !request.reviewers.is_empty() {
            let names = request.reviewers.iter().map(|name| Name::from(name.trim()));
            team.reviewers = Vec::from_iter(BTreeSet::from_iter(names));
        }
        team.overlap = request.overlap.unwrap_or(team.overlap);
        team.per_item = request.per_item.unwrap_or(team.per_item);

        let scope = self.scope(&self.filter);
        let population = scope.reviewable(request.kind)?;
        for field in &design.strata {
            scope.grouping(field)?;
        }
        let size = match request.amount {
            Amount::Items(size) => Size::Total(size),
            Amount::ForJudge { judge, precision } => {
                figures::sample_size_for_judge(&self.data, &population, &judge, precision)?
            }
        };
        let drawn = sample.draw(&self.data, &population, design, size, team)?;
        file.write(&sample)?;
        self.use_sample(sample)?;
        Ok((drawn, population.len()))
    }

    fn use_sample(&mut self, sample: Sample) -> Result<()> {
        let chances = sample.chances(&self.data)?;
        Arc::make_mut(&mut self.data).set_chances(chances);
        self.setup.sample = Arc::new(sample);
        Ok(())
    }
}
