use std::fs;
use std::sync::Mutex;

use proptest::prelude::*;
use runjury_model::json::Document;
use runjury_testing::{in_project, seeded};

use super::*;
use crate::source::Inputs;

#[test]
fn no_detector_claims_another_formats_files() {
    let (options, codebook, siblings) = (Options::default(), Default::default(), Mutex::default());
    for folder in fs::read_dir(in_project("tests/fixtures/formats")).unwrap() {
        let folder = folder.unwrap().path();
        let owner = folder.file_name().unwrap().to_str().unwrap();
        let inputs = Inputs::new(std::slice::from_ref(&folder), &mut std::io::empty()).unwrap();
        for file in inputs.walk().0 {
            let Ok(text) = fs::read_to_string(&file.absolute) else {
                continue;
            };
            let listed = format!("[{}]", text.trim().replace('\n', ","));
            let Ok(document) = Document::parse(text.as_str()).or_else(|_| Document::parse(listed))
            else {
                continue;
            };
            let origin = Origin {
                file: &file,
                options: &options,
                codebook: &codebook,
                alone: true,
                wants_fingerprints: false,
                siblings: &siblings,
            };
            let records = || document.root().items().chain([document.root()]);
            for other in FORMATS
                .iter()
                .filter(|other| !other.is_named(owner) && !FALLBACKS.contains(&other.name))
            {
                let claims = records()
                    .any(|record| (other.claims)(record, &origin) || (other.claims_line)(record));
                assert!(!claims, "{} claims {}", other.name, file.shown.display());
            }
        }
    }
}

/// These take any record with a conversation in it, so they are tried last.
const FALLBACKS: [&str; 2] = ["native", "openai-chat"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_plan_line_is_a_call_or_prose(line in r#"1\. a:b: ([a-z="'<>\[\](){},:\\ 退1]|True|\\u|\\x){0,24}"#) {
        prop_assert!(pseudo_code::plan_step(&line).is_none_or(|step| step.title() == "a:b"));
    }
}
