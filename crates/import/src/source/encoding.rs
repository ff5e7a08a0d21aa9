//! Turning bytes into text.

use std::path::Path;
use std::str::FromStr;
use std::{fs, io};

use serde::{Serialize, Serializer};

/// A character encoding, by any of its usual names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or(
            "not a known encoding; try utf-8, gbk, big5, shift_jis, windows-1252 or utf-16le",
        )
    }
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name())
    }
}

/// Bytes that are not UTF-8, in a file whose encoding nothing states.
#[derive(Debug, thiserror::Error)]
#[error("text that is not UTF-8; name its encoding with --encoding, such as gbk or windows-1252")]
pub struct NotUtf8;

/// Validates bytes from a `Content` as UTF-8, and strips any byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<&str, NotUtf8> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(|_| NotUtf8)?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Reads a small hand-written file, such as a study or a keymap, as UTF-8 or as its byte-order mark says.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is not UTF-8; save it as UTF-8",
        ));
    }
    // Old Macs end lines with a lone carriage return.
    Ok(if text.contains('\n') {
        text.into()
    } else {
        text.replace('\r', "\n")
    })
}
