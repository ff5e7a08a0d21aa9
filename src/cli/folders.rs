//! The user's own folders for runjury.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// A per-user folder, by what it holds.
#[derive(Clone, Copy)]
pub enum Folder {
    Config,
    Data,
    Cache,
}

impl Folder {
    /// The folder's path, or `None` if the user has no home folder.
    pub fn path(self) -> Option<PathBuf> {
        let base = etcetera::choose_base_strategy().ok()?;
        let parent = match self {
            Self::Config => base.config_dir(),
            Self::Data => base.data_dir(),
            Self::Cache => base.cache_dir(),
        };
        Some(parent.join("runjury"))
    }
}
