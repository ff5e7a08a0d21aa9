//! The commands of the manual's guides, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::sandbox::Sandbox;

/// Stands in for the program. The explorer needs a terminal, so for it only the options are checked.
const PRELUDE: &str = r#"set -e
runjury() { if [ "$1" = review ]; then "$PROGRAM" "$@" --help >/dev/null; else "$PROGRAM" "$@"; fi; }
diff() { command diff "$@" || [ $? = 1 ]; }
"#;

/// Runs the `sh` blocks between two headings in one shell. Each `text` block must be among what they print.
fn follow(page: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let guide = text.split_once(from).unwrap().1;
    let guide = guide.split_once(to).map_or(guide, |(guide, _)| guide);
    let blocks = |language: &'static str| {
        guide
            .split("```")
            .filter_map(move |block| block.strip_prefix(language))
    };
    let script = String::from_iter(blocks("sh\n"));
    assert!(script.contains("runjury"), "{page} has no commands");
    let sandbox = Sandbox::new();
    let output = Command::new("bash")
        .args(["-c", &format!("{PRELUDE}{script}")])
        .current_dir(sandbox.path(""))
        .envs(sandbox.environment())
        .env("PROGRAM", env!("CARGO_BIN_EXE_runjury"))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success(),
        "{page}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    for line in blocks("text\n").flat_map(str::lines) {
        assert!(
            printed.contains(line),
            "{page} shows {line:?}, and the commands print:\n{printed}"
        );
    }
}

#[test]
fn the_first_five_minutes() {
    follow("README.md", "## Five minutes", "## Manual");
}

#[test]
fn verifying_tasks() {
    follow(
        "docs/tasks.md",
        "## From a suspect task",
        "## A task's page",
    );
}

#[test]
fn a_team_study_up_to_its_labels() {
    follow("docs/team-study.md", "# A team study", "## 3.");
}

#[test]
fn scripts_and_agents() {
    follow("docs/scripts.md", "# Scripts", "## Next");
}
