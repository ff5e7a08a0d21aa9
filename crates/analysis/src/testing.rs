//! Small runs written inline, for the tests.

use runjury_import::source::Inputs;
use runjury_import::{Format, Options, Origin};
use runjury_model::json::{Document, Node};
use runjury_model::{Codebook, Run};
use runjury_testing::Folder;
pub use runjury_testing::seeded;

/// A native run of the task `t` with these further fields.
pub fn run(fields: &str) -> Run {
    let text = format!(r#"{{"task": "t", {fields}}}"#);
    let folder = Folder::with(&[("run.json", &text)]);
    let (files, _) = Inputs::new(&[folder.path().into()], &mut std::io::empty())
        .unwrap()
        .walk();
    let origin = Origin {
        file: &files[0],
        options: &Options::default(),
        codebook: &Codebook::default(),
        alone: true,
        wants_fingerprints: false,
        siblings: &Default::default(),
    };
    let document = Document::parse(text).unwrap();
    let (_, format) = Format::detect(document.root(), &origin).unwrap();
    let mut imported = format.import(document.root(), Node::default(), &origin);
    assert_eq!(imported.notes, []);
    imported.runs.remove(0)
}
