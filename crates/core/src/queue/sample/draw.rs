//! Draws items stratum by stratum, and shares them out among the reviewers.

use std::collections::{BTreeMap, HashMap};
use std::convert::identity;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use runjury_model::{Name, QuestionId, RaterId, verdict};

use super::{Design, Draw, Drawn, FILE_NAME, Sample, Team, VERSION};
use crate::labels::{Dataset, Item, ItemKind};
use crate::query::{Field, Vocabulary};

/// How many to draw.
#[derive(Clone, Copy, Debug)]
pub enum Size {
    Total(usize),
    /// Enough that `passes` runs which the judge passed, and `fails` which it failed, await a label.
    ByVerdict {
        judge: RaterId,
        passes: usize,
        fails: usize,
    },
}

impl Sample {
    /// Draws more items from the population, or as many as are left. Returns the number drawn.
    pub fn draw(
        &mut self,
        data: &Dataset,
        population: &[Item],
        design: Design,
        size: Size,
        team: Team,
    ) -> Result<usize> {
        let first = population.first();
        let earlier = match first.context("there is nothing to draw from")?.kind() {
            ItemKind::Run => &mut self.runs,
            ItemKind::Task => &mut self.tasks,
        };
        let draw = earlier.get_or_insert_with(|| Draw {
            design: design.clone(),
            ..Draw::default()
        });
        ensure!(
            draw.design == design,
            "a later draw must keep the seed, strata and filter in {FILE_NAME}; leave those options out"
        );
        self.version = VERSION;
        draw.add_cohort(data, population);
        if let Size::ByVerdict { judge, .. } = size {
            draw.split_cohorts_by_verdict(data, population, judge);
        }
        draw.team = team;

        let strata = draw.stratify(data, population)?;
        let fresh = draw.pick(data, strata, size)?;
        draw.assign(data, &fresh)?;
        Ok(fresh.len())
    }
}

impl Draw {
    /// Records the items that no earlier draw could have picked as a new cohort.
    fn add_cohort(&mut self, data: &Dataset, population: &[Item]) {
        let cohorts = self.cohorts();
        let marks = population
            .iter()
            .map(|&item| self.design.short_id(data, item));
        let newcomers = String::from_iter(marks.filter(|short_id| !cohorts.contains_key(short_id)));
        if !newcomers.is_empty() {
            self.cohorts.push(newcomers);
        }
    }

    /// Splits each cohort by the judge's verdict, which is sound since earlier draws ignored it. The split is
    /// stored, so later changes to the verdicts do not affect it.
    fn split_cohorts_by_verdict(&mut self, data: &Dataset, population: &[Item], judge: RaterId) {
        let verdict = |&item: &Item| {
            let verdict = outcome_by(data, item, judge);
            (self.design.short_id(data, item), verdict)
        };
        let verdicts: HashMap<String, Option<Name>> = population.iter().map(verdict).collect();
        let mut parts: BTreeMap<(usize, Option<Name>), String> = BTreeMap::new();
        for (short_id, cohort) in BTreeMap::from_iter(self.cohorts()) {
            let verdict = verdicts.get(&short_id).copied().flatten();
            *parts.entry((cohort, verdict)).or_default() += &short_id;
        }
        self.cohorts = parts.into_values().collect();
        self.judges.insert(judge.name().into());
    }

    fn stratify(&self, data: &Dataset, population: &[Item]) -> Result<Vec<Vec<Item>>> {
        let known = Vocabulary::of_groupings(data);
        let names = self.design.strata.iter();
        let fields: Vec<Field> = names.map(|name| known.find(name)).try_collect()?;
        let cohorts = self.cohorts();

        let mut strata: BTreeMap<_, Vec<Item>> = BTreeMap::new();
        for &item in population {
            let cohort = cohorts.get(&self.design.short_id(data, item)).copied();
            let values: Vec<Option<Name>> = fields
                .iter()
                .map(|field| field.groups(data, item).first().copied())
                .collect();
            strata.entry((values, cohort)).or_default().push(item);
        }
        Ok(strata.into_values().collect())
    }

    /// Returns the new items with their chances, and brings the earlier items' chances up to date.
    fn pick(
        &mut self,
        data: &Dataset,
        mut strata: Vec<Vec<Item>>,
        size: Size,
    ) -> Result<Vec<(Item, f64)>> {
        let located = self.locate(data)?.into_iter().enumerate();
        let earlier: HashMap<Item, usize> =
            located.filter_map(|(at, item)| Some((item?, at))).collect();
        for items in &mut strata {
            items.sort_by_cached_key(|&item| {
                let is_new = !earlier.contains_key(&item);
                (is_new, self.design.draw_key(data, item))
            });
        }
        let had = strata
            .iter()
            .map(|items| items.partition_point(|item| earlier.contains_key(item)))
            .collect_vec();
        let quotas = match size {
            Size::Total(size) => {
                let sizes = strata.iter().map(Vec::len).collect_vec();
                let quotas = allot(&sizes, had.clone(), size, |size| {
                    if self.design.equal { 1 } else { size }
                });
                ensure!(
                    !quotas.contains(&0),
                    "a sample of {size} cannot cover all {} strata; draw more, or use fewer strata",
                    strata.len()
                );
                quotas
            }
            Size::ByVerdict {
                judge,
                passes,
                fails,
            } => {
                let wanted = [(verdict::PASS, passes), (verdict::FAIL, fails)];
                allot_by_verdict(data, &strata, &had, judge, wanted)
            }
        };
        let mut fresh = Vec::new();
        for ((items, quota), had) in strata.iter().zip(quotas).zip(had) {
            let chance = quota as f64 / items.len() as f64;
            let mut chances = items[..had]
                .iter()
                .map(|item| self.items[earlier[item]].probability);
            let first = chances.next();
            ensure!(
                chances.all(|other| Some(other) == first),
                "some runs have changed stratum since the last draw, so another would lose their chances; keep to that sample"
            );
            for item in &items[..had] {
                self.items[earlier[item]].probability = chance;
            }
            fresh.extend(items[had..quota].iter().map(|&item| (item, chance)));
        }
        // Sorting by the other half of the hash mixes the strata, so that the shared items come from all of them.
        fresh.sort_by_cached_key(|&(item, _)| self.design.draw_key(data, item).rotate_left(32));
        Ok(fresh)
    }

    /// Assigns each new item to the reviewers who have the fewest items.
    fn assign(&mut self, data: &Dataset, fresh: &[(Item, f64)]) -> Result<()> {
        let Team {
            reviewers,
            overlap,
            per_item,
        } = &self.team;
        let shared = (fresh.len() as f64 * overlap).round() as usize;
        let load_of = |name| {
            self.items
                .iter()
                .filter(|drawn| drawn.assignees.contains(name))
                .count()
        };
        let mut loads: Vec<usize> = reviewers.iter().map(load_of).collect();
        for (at, &(item, probability)) in fresh.iter().enumerate() {
            let mut idlest: Vec<usize> = (0..reviewers.len()).collect();
            idlest.sort_by_key(|&who| (loads[who], (who + at) % reviewers.len()));
            idlest.truncate(if at < shared { *per_item } else { 1 });
            for &who in &idlest {
                loads[who] += 1;
            }
            let assignees = idlest.iter().map(|&who| reviewers[who]).collect();
            self.items.push(Drawn {
                probability,
                assignees,
                subject: crate::labels::subjects::of(&data.catalog, item)?,
            });
        }
        Ok(())
    }
}

fn outcome_by(data: &Dataset, item: Item, rater: RaterId) -> Option<Name> {
    data.ratings(item).answer_by(rater, QuestionId::Outcome)
}

/// Quotas that leave the wanted number of unlabelled runs under each verdict. Every stratum gets at least one,
/// or its runs would have no chance. A drawn run that is already labelled does not count towards the number.
fn allot_by_verdict(
    data: &Dataset,
    strata: &[Vec<Item>],
    had: &[usize],
    judge: RaterId,
    wanted: [(&str, usize); 2],
) -> Vec<usize> {
    let mut quotas = Vec::from_iter(had.iter().map(|&had| had.max(1)));
    let awaits_label = |item: &&Item| outcome_by(data, **item, RaterId::Final).is_none();
    for (verdict, wanted) in wanted {
        let has_verdict = |items: &Vec<Item>| {
            outcome_by(data, items[0], judge).is_some_and(|given| given == verdict)
        };
        let size_of = |items| if has_verdict(items) { items.len() } else { 0 };
        let sizes = strata.iter().map(size_of).collect_vec();
        loop {
            let drawn = (0..strata.len())
                .filter(|&at| sizes[at] > 0)
                .flat_map(|at| &strata[at][..quotas[at]]);
            let lacking = wanted.saturating_sub(drawn.filter(awaits_label).count());
            let grown = allot(&sizes, quotas.clone(), lacking, identity);
            if grown == quotas {
                break;
            }
            quotas = grown;
        }
    }
    quotas
}

/// Adds `more` to the quotas in proportion to the strata's sizes, giving each at least one before any gets two.
fn allot(
    sizes: &[usize],
    mut quotas: Vec<usize>,
    more: usize,
    share: impl Fn(usize) -> usize,
) -> Vec<usize> {
    for _ in 0..more {
        let claim = |at: usize| match quotas[at] {
            0 => f64::MAX,
            quota => share(sizes[at]) as f64 / (2 * quota + 1) as f64,
        };
        let open = (0..sizes.len()).filter(|&at| quotas[at] < sizes[at]);
        let Some(next) = open.max_by(|&a, &b| claim(a).total_cmp(&claim(b))) else {
            break;
        };
        quotas[next] += 1;
    }
    quotas
}

#[cfg(test)]
mod tests {
    use super::{allot, identity};

    #[test]
    fn quotas_follow_the_strata() {
        assert_eq!(allot(&[60, 30, 2], vec![0; 3], 10, |_| 1), [4, 4, 2]);
        assert_eq!(allot(&[60, 30, 10], vec![0; 3], 10, identity), [6, 3, 1]);
        assert_eq!(allot(&[98, 1, 1], vec![0; 3], 4, identity), [2, 1, 1]);
        assert_eq!(allot(&[3, 2], vec![1, 1], 99, identity), [3, 2]);
    }
}
