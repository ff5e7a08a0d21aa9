//! A seeded, stratified sample with its assignments, kept in the study's `sample.toml`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::{Name, short_hash};
use crate::ratings::{Item, Ratings};
use crate::store::Subject;

const FILE_NAME: &str = "sample.toml";
const VERSION: u32 = 1;

/// How items are drawn. Later draws keep it, so that each item's chance stays known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Design {
    pub seed: u64,
    pub strata: Vec<String>,
    pub filter: String,
}

/// Who the drawn items go to: the share `overlap` of them to `per_item` reviewers each, and the rest to one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Team {
    pub reviewers: Vec<Name>,
    pub overlap: f64,
    pub per_item: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draw {
    pub design: Design,
    pub team: Team,
    /// For each draw, the items that were new to it, as eight digits of each one's lot. Items that arrive later
    /// have missed the earlier draws, so each cohort is a stratum of its own.
    cohorts: Vec<String>,
    #[serde(default)]
    items: Vec<Drawn>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Drawn {
    probability: f64,
    assignees: Vec<Name>,
    #[serde(flatten)]
    subject: Subject,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    version: u32,
    runs: Option<Draw>,
    tasks: Option<Draw>,
}

impl Design {
    /// A hash of the seed and the id orders the items, so that the draw outlives any random generator.
    fn lot(&self, ratings: &Ratings, item: Item) -> u64 {
        let name = match item {
            Item::Run(run) => ratings.catalog.runs[run].id.to_string(),
            Item::Task(key) => key.to_string(),
        };
        short_hash(|hasher| _ = hasher.update(format!("{}:{name}", self.seed).as_bytes()))
    }
}

fn mark(lot: u64) -> String {
    format!("{:08x}", lot as u32)
}

impl Draw {
    /// The cohort of each mark.
    fn cohorts(&self) -> HashMap<String, usize> {
        let mut cohorts = HashMap::new();
        for (cohort, marks) in self.cohorts.iter().enumerate() {
            cohorts.extend(
                marks.as_bytes().chunks(8).map(|mark| (String::from_utf8_lossy(mark).into(), cohort)),
            );
        }
        cohorts
    }
}

impl Sample {
    pub fn read(study: Option<&Path>) -> Result<Self> {
        let Some(path) = study.map(|folder| folder.join(FILE_NAME)).filter(|path| path.exists()) else {
            return Ok(Self::default());
        };
        let text = crate::source::decode_file(
            &fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        );
        let sample: Self = toml::from_str(&text).map_err(|e| {
            crate::study::located(&path, &text, e.span().map_or(0, |span| span.start), e.message())
        })?;
        ensure!(
            sample.version <= VERSION,
            "{} was written by a newer runjury; upgrade to use it",
            path.display()
        );
        Ok(sample)
    }

    pub fn write(&self, study: &Path) -> Result<()> {
        let path = study.join(FILE_NAME);
        let write = || -> Result<()> {
            // Colleagues must be able to read it, which a temporary file's own mode would not allow.
            let mut file = tempfile::Builder::new()
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
                .tempfile_in(study)?;
            write!(
                file,
                "# Written by `runjury sample`. Assignees may be edited; the rest keeps the sample fair.\n{}",
                toml::to_string(self)?
            )?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn of(&self, of_tasks: bool) -> Option<&Draw> {
        if of_tasks { &self.tasks } else { &self.runs }.as_ref()
    }

    /// The drawn items that are loaded, each with its chance of being drawn and its assignees.
    pub fn assigned(&self, ratings: &Ratings, of_tasks: bool) -> Vec<(Item, f64, Vec<Name>)> {
        let items = self.of(of_tasks).map_or(&[][..], |draw| &draw.items);
        let found = ratings.locate(items.iter().map(|drawn| drawn.subject).collect());
        items
            .iter()
            .zip(found)
            .filter_map(|(drawn, item)| Some((item?, drawn.probability, drawn.assignees.clone())))
            .collect()
    }

    /// The runs that could have been drawn, each with its chance if it was, and otherwise with zero.
    pub fn chances(&self, ratings: &Ratings) -> Option<HashMap<Item, f64>> {
        let draw = self.runs.as_ref()?;
        let (cohorts, runs) = (draw.cohorts(), (0..ratings.catalog.runs.len()).map(Item::Run));
        let eligible = runs.filter(|&item| cohorts.contains_key(&mark(draw.design.lot(ratings, item))));
        let drawn = self.assigned(ratings, false).into_iter().map(|(item, chance, _)| (item, chance));
        Some(eligible.map(|item| (item, 0.0)).chain(drawn).collect())
    }

    /// Draws `size` more of the population.
    pub fn draw(
        &mut self,
        ratings: &Ratings,
        population: &[Item],
        design: Design,
        size: usize,
        team: Team,
    ) -> Result<usize> {
        let of_tasks = matches!(population.first().context("there is nothing to draw from")?, Item::Task(_));
        self.version = VERSION;
        let draw = if of_tasks { &mut self.tasks } else { &mut self.runs }
            .get_or_insert_with(|| Draw { design: design.clone(), ..Draw::default() });
        ensure!(
            draw.design == design,
            "a later draw must keep the seed, strata and filter in {FILE_NAME}; leave those options out"
        );
        let found = ratings.locate(draw.items.iter().map(|drawn| drawn.subject).collect());
        let earlier: HashMap<Item, usize> =
            found.into_iter().zip(0..).filter_map(|(item, at)| Some((item?, at))).collect();
        let stratum = |item: Item| -> Vec<Option<Name>> {
            let value = |field: &String| match item {
                Item::Run(run) => ratings.groups(run, field).first().copied(),
                Item::Task(key) => {
                    ratings.catalog.task(key)?.fields.get(field).or((field == "suite").then_some(key.suite))
                }
            };
            design.strata.iter().map(value).collect()
        };
        let lot = |item: &Item| design.lot(ratings, *item);
        let (cohorts, mut newcomers) = (draw.cohorts(), String::new());
        let mut strata: BTreeMap<_, Vec<Item>> = BTreeMap::new();
        for &item in population {
            let cohort = cohorts.get(&mark(lot(&item))).copied().unwrap_or_else(|| {
                newcomers += &mark(lot(&item));
                draw.cohorts.len()
            });
            strata.entry((stratum(item), cohort)).or_default().push(item);
        }
        draw.cohorts.extend((!newcomers.is_empty()).then_some(newcomers));
        let strata: Vec<Vec<Item>> = strata.into_values().collect();
        let had: Vec<usize> = strata
            .iter()
            .map(|items| items.iter().filter(|item| earlier.contains_key(item)).count())
            .collect();
        let quotas = allot(&strata.iter().map(Vec::len).collect::<Vec<_>>(), had.clone(), size);
        ensure!(
            !quotas.contains(&0),
            "a sample of {size} cannot cover all {} strata; draw more, or use fewer strata",
            strata.len()
        );

        let mut fresh = Vec::new();
        for ((mut items, quota), had) in strata.into_iter().zip(quotas).zip(had) {
            let probability = quota as f64 / items.len() as f64;
            items
                .iter()
                .filter_map(|item| earlier.get(item))
                .for_each(|&at| draw.items[at].probability = probability);
            items.retain(|item| !earlier.contains_key(item));
            items.sort_by_cached_key(lot);
            fresh.extend(items.into_iter().take(quota - had).map(|item| (item, probability)));
        }
        fresh.sort_by_cached_key(|(item, _)| lot(item).rotate_left(32));
        draw.team = team.clone();
        let Team { reviewers, overlap, per_item } = team;
        let shared = (fresh.len() as f64 * overlap).round() as usize;
        let mut load: Vec<usize> = reviewers
            .iter()
            .map(|name| draw.items.iter().filter(|drawn| drawn.assignees.contains(name)).count())
            .collect();
        for (at, &(item, probability)) in fresh.iter().enumerate() {
            let mut idlest: Vec<usize> = (0..reviewers.len()).collect();
            idlest.sort_by_key(|&who| (load[who], (who + at) % reviewers.len()));
            idlest.truncate(if at < shared { per_item } else { 1 });
            idlest.iter().for_each(|&who| load[who] += 1);
            draw.items.push(Drawn {
                probability,
                assignees: idlest.iter().map(|&who| reviewers[who]).collect(),
                subject: ratings.subject(item)?,
            });
        }
        Ok(fresh.len())
    }
}

/// Adds `more` to the quotas in proportion to the strata's sizes, giving each at least one before any gets two.
fn allot(sizes: &[usize], mut quotas: Vec<usize>, more: usize) -> Vec<usize> {
    for _ in 0..more {
        let claim = |at: usize| {
            if quotas[at] == 0 { f64::MAX } else { sizes[at] as f64 / (2 * quotas[at] + 1) as f64 }
        };
        let open = (0..sizes.len()).filter(|&at| quotas[at] < sizes[at]);
        let Some(next) = open.max_by(|&a, &b| claim(a).total_cmp(&claim(b))) else { break };
        quotas[next] += 1;
    }
    quotas
}

#[cfg(test)]
mod tests {
    use super::allot;

    #[test]
    fn quotas_follow_the_strata() {
        assert_eq!(allot(&[60, 30, 10], vec![0; 3], 10), [6, 3, 1]);
        assert_eq!(allot(&[98, 1, 1], vec![0; 3], 4), [2, 1, 1]);
        assert_eq!(allot(&[3, 2], vec![1, 1], 99), [3, 2]);
    }
}
