//! Small readings and settings that many importers share.

use runjury_model::json::{Document, Node, Value};
use runjury_model::{Rating, Run};

pub(crate) trait NodeExt<'a> {
    /// A copy of the value, unless it is absent or null.
    fn value(self) -> Option<Value>;
    fn last(self) -> Self;
    fn has_any(self, keys: &[&str]) -> bool;
    /// The items whose member `key` is exactly `text`.
    fn items_where(self, key: &str, text: &str) -> impl Iterator<Item = Node<'a>>;
    /// The JSON of any type that a string holds.
    fn parsed(self) -> Option<Document<'a>>;
}

impl<'a> NodeExt<'a> for Node<'a> {
    fn value(self) -> Option<Value> {
        self.some().map(Node::to_value)
    }

    fn last(self) -> Self {
        self.items().last().unwrap_or_default()
    }

    #[inline]
    fn has_any(self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has(key))
    }

    fn items_where(self, key: &str, text: &str) -> impl Iterator<Item = Node<'a>> {
        self.items().filter(move |item| item.get(key).is(text))
    }

    fn parsed(self) -> Option<Document<'a>> {
        Document::parse(self.str()?).ok()
    }
}

pub(crate) trait RunExt {
    fn rate(&mut self, rating: Rating);
    fn set_effort(&mut self, effort: &str);
}

impl RunExt for Run {
    fn rate(&mut self, rating: Rating) {
        self.head.ratings.push(rating);
    }

    fn set_effort(&mut self, effort: &str) {
        self.head.configuration.set("reasoning_effort", effort);
    }
}

pub(crate) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// The texts on lines of their own, or `None` if there are none.
pub(crate) fn joined_lines(texts: impl Iterator<Item = String>) -> Option<String> {
    texts.reduce(|all, text| all + "\n" + &text)
}
