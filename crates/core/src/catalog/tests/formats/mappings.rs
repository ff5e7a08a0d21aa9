//! Records of other shapes, read through `[[mapping]]`, and the mapping that is suggested for them.

use runjury_import::mapping::Mapping;
use serde_json::{Value, json};

use crate::catalog::{Catalog, RunIndex};
use crate::testing::{Folder, loader, problems};

fn chat() -> Value {
    json!([{"role": "user", "content": "hi"}, {"role": "assistant", "content": "ho"}])
}

fn runs(catalog: &Catalog) -> Vec<String> {
    catalog
        .runs
        .iter()
        .map(|run| format!("{} {}", run.id, run.outcome().unwrap_or_default()))
        .collect()
}

#[test]
fn the_suggested_flags_read_the_file() {
    let run = |id, ok| json!({"case": {"id": id}, "out": {"log": chat()}, "grade": {"passed": ok}});
    let bare = |ok| json!({"log": chat(), "success": ok});
    for (content, expected) in [
        (
            json!({"config": {"model": "m"}, "results": [run("a", true), run("b", false)]}),
            ["a/m pass", "b/m fail"],
        ),
        (
            json!([run("a", true), run("b", false)]),
            ["a pass", "b fail"],
        ),
        (
            json!({"a": bare(true), "b": bare(false)}),
            ["a pass", "b fail"],
        ),
    ] {
        let folder = Folder::with(&[("a.json", &content.to_string())]);
        let advice = crate::testing::problems(&folder.load());
        assert!(advice.contains("these flags give"), "{advice}");
        let flags = Vec::from_iter(
            advice
                .split("--map ")
                .skip(1)
                .map(|flag| flag.trim().trim_matches('\'').to_owned()),
        );
        let mut loader = loader(folder.path());
        loader
            .options
            .mappings
            .push(Mapping::from_flags(&flags).unwrap());
        let catalog = loader.load(&|_| {});
        assert_eq!(
            (runs(&catalog), problems(&catalog)),
            (expected.map(String::from).into(), String::new()),
            "{advice}"
        );
        assert_eq!(catalog.open(RunIndex::new(1)).unwrap().steps.len(), 2);
    }
}

#[test]
fn a_study_maps_only_its_files_and_keeps_their_fingerprints() {
    let record = json!({"messages": chat(), "name": "t", "ok": {"value": 1}}).to_string();
    let folder = Folder::with(&[("new/a.json", &record), ("old/b.json", &record)]);
    let before = folder.load().fingerprint(RunIndex::new(0)).unwrap();
    folder.write(
        "runjury.toml",
        "[[mapping]]\nfiles = 'new/*.json'\ntask = 'name'\noutcome = 'ok.value'\nmodel = 'modle'",
    );
    let catalog = folder.load();
    assert_eq!(runs(&catalog), ["t pass", "openai-chat/b "]);
    assert_eq!(
        catalog
            .fingerprint(catalog.find("openai-chat/a").unwrap())
            .unwrap(),
        before
    );
    assert!(problems(&catalog).contains("the mapping model=modle finds nothing"));
}

#[test]
fn mistakes_in_a_mapping_are_named() {
    for (flag, message) in [
        ("task", "must be FIELD=PATH"),
        ("mesages=a", "did you mean messages?"),
        ("task=a..b", "is not a path"),
    ] {
        assert!(
            Mapping::from_flags(&[flag.into()])
                .unwrap_err()
                .contains(message),
            "{flag}"
        );
    }
}
