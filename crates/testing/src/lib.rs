//! What the tests of every crate share: seeded properties and temporary folders.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// The same cases every time. `PROPTEST_CASES` asks for more of them.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// For properties whose cases touch the disk.
pub fn seeded_few() -> Config {
    Config {
        cases: seeded().cases / 8,
        ..seeded()
    }
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(
            tempfile::Builder::new()
                .prefix("runjury-test")
                .tempdir()
                .unwrap(),
        );
        files
            .iter()
            .for_each(|(name, text)| _ = folder.write(name, text));
        folder
    }

    /// Runs of the tasks `t0`, `t1` and so on.
    pub fn of_runs(count: usize) -> Self {
        let run = |n| format!("{{\"task\": \"t{n}\", \"steps\": []}}\n");
        Self::with(&[("runs.jsonl", &(0..count).map(run).collect::<String>())])
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }
}
