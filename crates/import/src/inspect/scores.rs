//! A sample's scores as ratings, and the one score of a log that decides who passed.

use runjury_model::json::Node;
use runjury_model::{Name, Rater, RaterKind, Rating, Run, Scale, verdict};

/// A scorer, and the key within its value if that is a dictionary.
struct Headline {
    scorer: String,
    key: String,
}

impl Headline {
    /// The score that Inspect shows for the log: the declared headline, or else the first.
    fn of_log(header: Node<'_>) -> Option<Self> {
        let declared = header
            .at("results.headline")
            .or(header.at("eval.headline_metric"));
        if let Some(scorer) = declared.get("scorer").filled() {
            return Some(Self {
                scorer,
                key: declared.get("score").text(),
            });
        }
        let wanted = declared.get("score").filled();
        let mut totals = header.at("results.scores").items();
        let first = totals.find(|total| {
            wanted
                .as_ref()
                .is_none_or(|name| total.get("name").is(name))
        });
        if let Some(total) = first {
            return Some(Self {
                scorer: total.any(&["scorer", "name"]).text(),
                key: total.get("name").text(),
            });
        }
        let scorer = header.at("eval.scorers").first().get("name").filled()?;
        Some(Self {
            scorer: scorer.rsplit('/').next()?.into(),
            key: String::new(),
        })
    }

    /// Picks a score when the log names no scorer: a right-or-wrong one, or else a number from 0 to 1.
    fn of_sample(scores: Node<'_>) -> Option<Self> {
        let shares = scores
            .members()
            .filter(|(_, score)| share(score.get("value")).is_some());
        let (scorer, _) = shares.min_by_key(|(_, score)| score.get("value").f64().is_some())?;
        Some(Self {
            scorer: scorer.into(),
            key: String::new(),
        })
    }

    fn exceeds_one(&self, header: Node<'_>) -> bool {
        let is_own = |total: &Node<'_>| {
            total.get("name").is(&self.key) || total.get("name").is(&self.scorer)
        };
        let totals = header.at("results.scores").items().filter(is_own);
        let mut means = totals.filter_map(|total| {
            let mean = total.get("metrics").any(&["accuracy", "mean"]);
            mean.get("value").f64()
        });
        means.any(|mean| mean > 1.0)
    }
}

pub fn add(run: &mut Run, scores: Node<'_>, header: Node<'_>) {
    for (name, score) in scores.members() {
        add_parts(run, rater(&name), score);
    }
    let Some(headline) = Headline::of_log(header).or_else(|| Headline::of_sample(scores)) else {
        return;
    };
    let score = scores.get(&headline.scorer);
    let mut value = score.get("value");
    if value.is_object() {
        value = value.get(&headline.key);
    }
    if let Some(share) = share(value)
        && !headline.exceeds_one(header)
    {
        let judge = Some(rater(&headline.scorer)).filter(|rater| rater.kind == RaterKind::Judge);
        let outcome = Rating::outcome(judge.unwrap_or_else(Rater::harness), share >= 1.0);
        run.rate(outcome.noted(score.get("explanation").filled()));
    }
}

/// Adds a rating for the question `score`, or one for each part of a list or dictionary value.
fn add_parts(run: &mut Run, rater: Rater, score: Node<'_>) {
    let value = score.get("value");
    let listed = value
        .items()
        .zip(1..)
        .map(|(item, number)| (format!("score_{number}").into(), item));
    let whole = value.is_scalar().then(|| ("score".into(), value));
    for (question, value) in value.members().chain(listed).chain(whole) {
        let rating = Rating::new(rater, question.as_ref().into(), &spelling(value));
        run.rate(rating.noted(score.get("explanation").filled()));
    }
}

fn rater(scorer: &str) -> Rater {
    let is_model = ["model_graded", "judge", "grader"]
        .iter()
        .any(|sign| scorer.contains(sign));
    let kind = if is_model {
        RaterKind::Judge
    } else {
        RaterKind::Script
    };
    Rater::new(kind, scorer)
}

fn share(value: Node<'_>) -> Option<f64> {
    spelling(value)
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
}

/// Converts a score to a number as Inspect does.
fn spelling(value: Node<'_>) -> Name {
    let text = value.text();
    match (text.as_str(), text.to_lowercase().as_str()) {
        ("C", _) | (_, "true" | "yes") => "1".into(),
        ("P", _) => "0.5".into(),
        ("I" | "N", _) | (_, "false" | "no") => "0".into(),
        ("NaN" | "", _) => verdict::NOT_APPLICABLE.into(),
        _ => Scale::spelling(&text),
    }
}
