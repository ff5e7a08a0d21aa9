//! Choosing the passage that a note is about.

use runjury_core::{Intent, Item, Place};
use runjury_model::{Run, StepIndex, text};
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::action::Action;
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::screen::Reply;

/// The widest passage offered. Longer sentences, and results that have none, are split to this width.
const PASSAGE_COLUMNS: usize = 220;
const MAX_PASSAGES: usize = 2000;

/// Asks for a sentence of this step or of the policy to quote, and then opens the note.
pub fn ask_passage(item: Item, run: &Run, at: StepIndex, place: Place) -> Reply {
    let mut choices = Vec::new();
    for passage in run.steps[at]
        .texts()
        .iter()
        .flat_map(|text| passages(text))
        .take(MAX_PASSAGES)
    {
        choices.push(Choice::new("step", &passage, passage.clone()));
    }
    for passage in run.policy().flat_map(passages).take(MAX_PASSAGES) {
        choices.push(Choice::new("policy", &passage, passage.clone()));
    }
    choices.push(Choice::new(
        "nothing",
        "takes the quote away",
        String::new(),
    ));

    let quote = move |passage: &String| {
        let intent = Intent::Quote {
            place,
            passage: passage.clone(),
        };
        Reply::Several(vec![
            Reply::Label(item, intent),
            Reply::Perform(Action::Note),
        ])
    };
    Reply::Ask(Overlay::picker("Quote", choices, quote))
}

fn passages(text: &str) -> impl Iterator<Item = String> {
    text.unicode_sentences().flat_map(|sentence| {
        let sentence = text::clean(sentence.trim()).into_owned();
        let pieces = text::wrap(&sentence, PASSAGE_COLUMNS).into_iter();
        pieces.map(move |piece| sentence[piece].to_owned())
    })
}
