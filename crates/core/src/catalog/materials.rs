//! What lies beside a benchmark's tasks: its policy, its database and its check scripts.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use runjury_import::Options;
use runjury_import::source::Content;
use runjury_model::json::Value;
use runjury_model::text;

use super::reader::locked;
use super::{Catalog, Database, TaskEntry};

const POLICIES: [&str; 4] = ["policy.md", "main_policy.md", "policy.txt", "wiki.md"];
pub(super) const DATABASES: [&str; 4] = ["db.json", "db.toml", "user_db.json", "user_db.toml"];
const SCRIPTS: [&str; 4] = ["verify.py", "check.py", "evaluate.py", "tests/test.sh"];

/// A file's name, and what it holds.
pub struct Material<T> {
    pub name: String,
    pub content: T,
}

#[derive(Clone, Default)]
pub struct Materials {
    pub policies: Vec<Arc<Material<String>>>,
    pub databases: Vec<Arc<Material<Database>>>,
    pub scripts: Vec<Arc<Material<String>>>,
    /// A message for each file that could not be read.
    pub read_errors: Vec<String>,
}

/// Materials by their paths. Many tasks share them, so they are read once for each load.
#[derive(Default)]
pub(super) struct MaterialCache(Mutex<HashMap<Paths, Arc<OnceLock<Materials>>>>);

/// A folder to search, and the policy, database and script that the study names instead of the folder's.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Paths {
    folder: Option<PathBuf>,
    named: [Option<PathBuf>; 3],
}

impl Catalog {
    pub fn materials(&self, entry: &TaskEntry) -> Materials {
        let mut listed = self.settings.materials.iter();
        let named = listed.find(|named| text::glob(&named.suite, &entry.key.suite));
        let of_task = |path: &Option<PathBuf>| {
            let pattern = path.as_ref()?.to_string_lossy();
            Some(PathBuf::from(pattern.replace("{task}", &entry.key.id)))
        };
        let paths = Paths {
            folder: self
                .defining_file(entry)
                .and_then(|file| self.reader.files[file].absolute.parent())
                .map(Path::to_path_buf),
            named: named
                .map(|named| [&named.policy, &named.database, &named.script].map(of_task))
                .unwrap_or_default(),
        };
        let slot = locked(&self.material_cache.0)
            .entry(paths.clone())
            .or_default()
            .clone();
        slot.get_or_init(|| paths.read(&self.reader.options))
            .clone()
    }
}

impl Paths {
    fn read(&self, options: &Options) -> Materials {
        let [policy, database, script] = &self.named;
        let policies = self.choose(policy, &POLICIES);
        let databases = self.choose(database, &DATABASES);
        let scripts = self.choose(script, &SCRIPTS);
        let mut read_errors = Vec::new();
        let as_text = |_: &Path, text: String| Ok(text);
        Materials {
            policies: read_all(policies, options, as_text, &mut read_errors),
            databases: read_all(databases, options, as_database, &mut read_errors),
            scripts: read_all(scripts, options, as_text, &mut read_errors),
            read_errors,
        }
    }

    fn choose(&self, named: &Option<PathBuf>, usual: &[&str]) -> Vec<PathBuf> {
        match (named, &self.folder) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(folder)) => usual
                .iter()
                .map(|name| folder.join(name))
                .filter(|path| path.is_file())
                .collect(),
            (None, None) => Vec::new(),
        }
    }
}

fn read_all<T>(
    paths: Vec<PathBuf>,
    options: &Options,
    parse: impl Fn(&Path, String) -> Result<T>,
    read_errors: &mut Vec<String>,
) -> Vec<Arc<Material<T>>> {
    let mut materials = Vec::new();
    for path in paths {
        // Its folder may name a system, which a blind review hides.
        let name = path.file_name().unwrap_or_default().display().to_string();
        let read = || {
            let file = Arc::new(File::open(&path)?);
            let content = Content::of_file(file, options.limits, options.encoding)?;
            parse(&path, content.read_text()?)
        };
        match read() {
            Ok(content) => materials.push(Arc::new(Material { name, content })),
            Err(error) => read_errors.push(format!("{name} cannot be read: {error:#}")),
        }
    }
    materials
}

fn as_database(path: &Path, mut text: String) -> Result<Database> {
    if path.extension().is_some_and(|ending| ending == "toml") {
        text = serde_json::to_string(&text.parse::<toml::Table>()?)?;
    }
    let root = Value::parse(&text).context("it is not valid JSON")?;
    Ok(Database::of(root))
}
