//! The similarity of short texts, by TF-IDF, and clusters of similar ones.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use runjury_model::text;
use rust_stemmers::{Algorithm, Stemmer};

/// The lowest cosine at which two texts count as similar. Below it they share little but common words.
pub const MIN_SIMILARITY: f64 = 0.2;
/// A text is compared with at most this many of the clusters that share a word with it, which keeps clustering
/// linear. A word that is in more says little.
const MAX_CANDIDATES_PER_TERM: usize = 12;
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
}

/// Some alike texts.
#[derive(Default)]
struct Cluster {
    /// The sum of the members' terms, and its squared length.
    centre: Terms,
    squared_length: f64,
    members: Vec<usize>,
}

/// The indexes of the texts in clusters, the largest first. Each text joins the cluster that it is most like.
pub fn clusters<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let mut clusters: Vec<Cluster> = Vec::new();
    let mut with_term: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, terms) in Terms::of_all(texts).into_iter().enumerate() {
        let own = terms.dot(&terms);
        let sharing = terms.0.keys().filter_map(|term| with_term.get(term));
        let candidates = sharing.flat_map(|clusters| clusters.iter().take(MAX_CANDIDATES_PER_TERM));
        let likeness = |&cluster: &usize| {
            (
                terms.dot(&clusters[cluster].centre)
                    / (own * clusters[cluster].squared_length).sqrt(),
                cluster,
            )
        };
        let chosen = match candidates
            .unique()
            .map(likeness)
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((MIN_SIMILARITY.., cluster)) => cluster,
            _ => {
                clusters.push(Cluster::default());
                clusters.len() - 1
            }
        };
        let cluster = &mut clusters[chosen];
        cluster.squared_length += 2.0 * terms.dot(&cluster.centre) + own;
        cluster.members.push(at);
        for (term, weight) in terms.0 {
            if !cluster.centre.0.contains_key(&term) {
                with_term.entry(term.clone()).or_default().push(chosen);
            }
            *cluster.centre.0.entry(term).or_default() += weight;
        }
    }
    clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.members.len()));
    clusters
        .into_iter()
        .map(|cluster| cluster.members)
        .collect()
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
