//! Changing a study's files while colleagues may be doing the same.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Waits for an exclusive lock on a file. The lock lasts until the returned file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    loop {
        // A network file system locks only a file that is open for writing.
        let file = File::options()
            .append(true)
            .open(path)
            .or_else(|_| File::open(path))?;
        file.lock()?;
        // Whoever held it may have put another file in its place.
        if file.metadata()?.ino() == fs::metadata(path)?.ino() {
            return Ok(file);
        }
    }
}

/// Replaces a file atomically, so that no reader sees half of it.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    // Follow a link, so that it is not replaced by a file.
    let path = &fs::canonicalize(path).unwrap_or(path.into());
    // Colleagues must be able to read it, which a temporary file's own mode would not allow.
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    if let Ok(earlier) = fs::metadata(path) {
        if earlier.permissions().readonly() {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "it is read-only",
            ));
        }
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
