//! The similarity of short texts, by TF-IDF, and clusters of similar ones.

use std::collections::{BTreeMap, HashMap};

use runjury_model::text;
use rust_stemmers::{Algorithm, Stemmer};

/// The lowest cosine at which two texts count as similar. Below it they share little but common words.
pub const MIN_SIMILARITY: f64 = 0.2;
const STOP_WORDS: [&str; 22] = [
    "the", "an", "a", "of", "to", "and", "in", "on", "it", "is", "was", "for", "that", "this",
    "with", "as", "at", "by", "be", "its", "agent", "then",
];

/// A text's terms with their TF-IDF weights.
#[derive(Clone, Debug, Default)]
pub struct Terms(BTreeMap<String, f64>);

impl Terms {
    /// The terms of each text. A term weighs less the more of these texts have it.
    pub fn of_all<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Self> {
        let mut all = Vec::from_iter(texts.into_iter().map(Self::counted));
        let mut spread: HashMap<String, f64> = HashMap::new();
        for term in all.iter().flat_map(|terms| terms.0.keys()) {
            *spread.entry(term.clone()).or_default() += 1.0;
        }
        let total = all.len() as f64;
        for (term, weight) in all.iter_mut().flat_map(|terms| &mut terms.0) {
            *weight *= 1.0 + (total / spread[term]).ln();
        }
        all
    }

    fn counted(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut terms = Self::default();
        for word in text::words(text)
            .iter()
            .filter(|word| !STOP_WORDS.contains(&word.as_str()))
        {
            let chars = Vec::from_iter(word.chars());
            // Chinese and Japanese have no spaces, so their pairs of characters stand in for words.
            if text::width(word) > chars.len() && chars.len() > 1 {
                terms
                    .0
                    .extend(chars.windows(2).map(|pair| (String::from_iter(pair), 1.0)));
            } else {
                terms.0.insert(stemmer.stem(word).into(), 1.0);
            }
        }
        terms
    }

    fn dot(&self, other: &Self) -> f64 {
        self.0
            .iter()
            .filter_map(|(term, weight)| Some(weight * other.0.get(term)?))
            .sum()
    }

    /// The cosine similarity, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.dot(other);
        if shared == 0.0 {
            return 0.0;
        }
        shared / (self.dot(self) * other.dot(other)).sqrt()
    }

    fn add(&mut self, other: &Self) {
        for (term, weight) in &other.0 {
            *self.0.entry(term.clone()).or_default() += weight;
        }
    }
}

/// The indexes of the texts in clusters, the largest first. Each text joins the cluster that it is most like.
pub fn clusters<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let mut clusters: Vec<(Terms, Vec<usize>)> = Vec::new();
    for (at, terms) in Terms::of_all(texts).into_iter().enumerate() {
        let scored = clusters
            .iter_mut()
            .map(|cluster| (terms.likeness(&cluster.0), cluster));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((MIN_SIMILARITY.., (centre, members))) => {
                centre.add(&terms);
                members.push(at);
            }
            _ => clusters.push((terms, vec![at])),
        }
    }
    clusters.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    clusters.into_iter().map(|(_, members)| members).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alike_notes_come_together() {
        let notes = [
            "the agent invents a delivery date",
            "cancels although the policy forbids it",
            "退款方式不对",
            "cancelled against the policy",
            "用了错误的退款方式",
            "allows a cancellation that policy rules out",
        ];
        assert_eq!(clusters(notes), [vec![1, 3, 5], vec![2, 4], vec![0]]);
    }
}
