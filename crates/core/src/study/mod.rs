//! A study: the folder that holds `runjury.toml`, and the settings in that file.

mod file;
mod lock;
mod modes;
mod rules;
mod toml_error;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runjury_import::mapping::Mapping;
use runjury_import::source::read_text;
use runjury_model::Settings;

pub use self::lock::{lock, replace_file};
pub use self::modes::{ModeChange, ModeFile};
pub use self::rules::{NewRule, add_rule};
pub use self::toml_error::TomlError;

pub const FILE_NAME: &str = "runjury.toml";

pub const LABELS_FOLDER: &str = "labels";
/// The name of the codebook with no failure modes, for a study that defines its own.
const EMPTY_CODEBOOK: &str = "none";
pub const CODEBOOKS: [(&str, &str); 6] = [
    ("livemcp-101", include_str!("codebooks/livemcp-101.toml")),
    ("mcp-persona", include_str!("codebooks/mcp-persona.toml")),
    ("mcp-bench", include_str!("codebooks/mcp-bench.toml")),
    ("tau-bench", include_str!("codebooks/tau-bench.toml")),
    ("mast", include_str!("codebooks/mast.toml")),
    (EMPTY_CODEBOOK, ""),
];

/// The settings in force, and where they come from.
#[derive(Clone, Debug)]
pub struct Study {
    /// `None` when there is no `runjury.toml`, and the defaults apply.
    pub folder: Option<PathBuf>,
    pub settings: Settings,
    pub mappings: Vec<Mapping>,
}

impl Study {
    /// The study nearest to the first of these paths that lies in one.
    pub fn nearest<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let enclosing = |path: &Path| {
            let path = fs::canonicalize(path).ok()?;
            path.ancestors()
                .find(|folder| folder.join(FILE_NAME).is_file())
                .map(Path::to_path_buf)
        };
        let Some(folder) = paths.into_iter().find_map(enclosing) else {
            return Self::parse("", None);
        };
        let path = folder.join(FILE_NAME);
        let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text, Some(folder))
    }

    pub fn parse(text: &str, folder: Option<PathBuf>) -> Result<Self> {
        let base = folder.as_deref().unwrap_or(Path::new(""));
        let located = |mistake: TomlError| mistake.located(&base.join(FILE_NAME), text);
        let (settings, mappings) = file::read(text, base).map_err(located)?;
        Ok(Self {
            folder,
            settings,
            mappings,
        })
    }
}

/// Starts a study in a folder, with one of the [`CODEBOOKS`]. Returns the path of its file.
pub fn init_study(folder: &Path, codebook: &str) -> crate::Result<PathBuf> {
    let path = folder.join(FILE_NAME);
    if path.exists() {
        return Err(crate::Error::failed(format!(
            "{} already exists; edit it instead",
            path.display()
        )));
    }
    let template = template(codebook).context("there is no such codebook")?;
    let write = || {
        fs::create_dir_all(folder)?;
        fs::File::create_new(&path)?.write_all(template.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// The commented `runjury.toml` of a new study.
fn template(codebook: &str) -> Option<String> {
    let (_, modes) = CODEBOOKS.iter().find(|(name, _)| *name == codebook)?;
    let settings = include_str!("template.toml");
    if modes.is_empty() {
        return Some(settings.replacen(
            "version = 1\n",
            &format!("version = 1\ncodebook = {EMPTY_CODEBOOK:?}\n"),
            1,
        ));
    }
    Some(format!("{settings}{modes}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Settings> {
        Ok(Study::parse(text, None)?.settings)
    }

    #[test]
    fn every_template_reads_as_its_codebook() {
        for ((name, _), modes) in CODEBOOKS.iter().zip([7, 3, 6, 6, 14]) {
            let written = read(&template(name).unwrap()).unwrap().codebook;
            assert_eq!(written.failure_modes.len(), modes, "{name}");
            assert_eq!(
                written.version(),
                read(&format!("codebook = {name:?}"))
                    .unwrap()
                    .codebook
                    .version()
            );
        }
    }

    #[test]
    fn mistakes_name_their_line() {
        for (text, message) in [
            (
                "\n[tools]\nreads = []",
                "runjury.toml:3: unknown field `reads`",
            ),
            (
                "version = 2",
                "runjury.toml:1: this study needs a newer runjury",
            ),
            ("codebook = 'mest'", "runjury.toml:1: there is no codebook"),
            (
                "[[questions]]\nid = 'tone'\nkind = 'scale'",
                "runjury.toml:2: question tone needs",
            ),
            (
                "[[failure_modes]]\nid = 'a'\n[[failure_modes]]\nid = 'A'",
                "runjury.toml:4: the id a is used twice",
            ),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
