mod files;
mod formats;
mod growth;
mod linking;
mod ratings_files;

use super::*;
use crate::testing::{Folder, load, loader, problems};

fn record(task: &str) -> String {
    format!(r#"{{"task": "{task}", "steps": [{{"tool": "pay", "result": "退款"}}]}}"#)
}

fn ids(catalog: &Catalog) -> String {
    catalog.runs.iter().map(|run| run.id).join(" ")
}

fn open(catalog: &Catalog, position: usize) -> Run {
    catalog.open(RunIndex::new(position)).unwrap()
}
