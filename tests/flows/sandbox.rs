//! A home folder that holds a copy of the sample study, and commands run in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_runjury");
pub const REFUND: &str = "office/refund-lamp/finch-small/1";

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut unpack = Command::new(BINARY);
        unpack
            .args(["demo", "--unpack"])
            .arg(home.path().join("study"));
        assert!(unpack.output().unwrap().status.success());
        Self(home)
    }

    /// A path in the study, which is where commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("study").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn environment(&self) -> [(&str, &Path); 5] {
        let text = Path::new;
        [
            ("HOME", self.0.path()),
            ("USER", text("r1")),
            ("LANG", text("C.UTF-8")),
            ("TERM", text("xterm")),
            ("PATH", text("/usr/bin:/bin")),
        ]
    }

    /// The arguments are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.path(""))
            .env_clear()
            .envs(self.environment());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments}: {said}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The exit status and standard error.
    pub fn outcome(&self, arguments: &str) -> (i32, String) {
        let output = self.command(arguments).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        (output.status.code().unwrap(), said)
    }

    /// Checks that a command writes this text to standard error.
    #[track_caller]
    pub fn says(&self, arguments: &str, text: &str) {
        let (_, said) = self.outcome(arguments);
        assert!(said.contains(text), "{arguments}: {said}");
    }

    /// The statistics in the first row of `agree`.
    #[track_caller]
    pub fn agreement(&self, options: &str) -> Value {
        self.json(&format!("agree {options}"))[0]["stats"].take()
    }

    #[track_caller]
    pub fn label_refund(&self, options: &str) {
        self.run(&format!("label --run {REFUND} {options}"));
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("{arguments} --json"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// This field of each record.
pub fn column(records: &[Value], name: &str) -> Vec<Value> {
    records.iter().map(|record| record[name].clone()).collect()
}
