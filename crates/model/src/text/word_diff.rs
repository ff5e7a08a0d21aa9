//! How the words of two texts differ.

use similar::{ChangeTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

/// How many words and spaces of context are kept on each side of a change.
const CONTEXT: usize = 12;
/// Diffing takes quadratic time, so a longer changed stretch is shown as replaced whole.
const MAX_DIFFED_WORDS: usize = 10_000;

/// The changes with the words around them. Like Git, it marks them `[-old-]{+new+}`, which needs no colour.
pub fn word_diff(old: &str, new: &str) -> Vec<(ChangeTag, String)> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_word_bounds()));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let changed = [&old, &new].map(|words| &words[start..words.len() - end]);
    if changed.iter().any(|words| words.len() > MAX_DIFFED_WORDS) {
        let [old, new] = changed.map(<[&str]>::concat);
        return vec![
            (ChangeTag::Delete, format!("[-{old}-]")),
            (ChangeTag::Insert, format!("{{+{new}+}}")),
        ];
    }
    let diff = TextDiff::from_slices(&old, &new);
    let mut pieces = Vec::new();
    for (number, hunk) in diff.grouped_ops(CONTEXT).iter().enumerate() {
        if number > 0
            || hunk
                .first()
                .is_some_and(|first| first.old_range().start > 0)
        {
            pieces.push((ChangeTag::Equal, " … ".into()));
        }
        let changes = Vec::from_iter(hunk.iter().flat_map(|stretch| diff.iter_changes(stretch)));
        for alike in changes.chunk_by(|a, b| a.tag() == b.tag()) {
            let words = String::from_iter(alike.iter().map(|change| change.value()));
            pieces.push(match alike[0].tag() {
                ChangeTag::Equal => (ChangeTag::Equal, words),
                ChangeTag::Delete => (ChangeTag::Delete, format!("[-{words}-]")),
                ChangeTag::Insert => (ChangeTag::Insert, format!("{{+{words}+}}")),
            });
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_is_diffed_by_word_unless_most_of_it_changed() {
        let marked = |old: &str, new: &str| {
            String::from_iter(word_diff(old, new).into_iter().map(|(_, piece)| piece))
        };
        let [a, b] = ["a ", "b "].map(|word| word.repeat(MAX_DIFFED_WORDS));
        assert!(marked(&format!("{a}x {b}"), &format!("{a}y {b}")).contains(" a [-x-]{+y+} b "));
        assert_eq!(
            marked(&a, &b),
            format!("[-{}-]{{+{}+}}", a.trim(), b.trim())
        );
    }
}
