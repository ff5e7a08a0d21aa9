//! How far a file of lines has been read, and whether that much of it is still the same.

use std::io;

use serde::{Deserialize, Serialize};

use super::Content;

/// How many bytes at each end of the part already read are checked before resuming.
const EDGE_BYTES: u64 = 32 << 10;
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// The offset just past the last whole record.
    pub(super) offset: u64,
    pub line: u64,
    /// Whether the next line was still being written.
    pub is_before_unfinished_line: bool,
    /// The CRC-32 of everything before the offset.
    pub(super) checksum: u32,
    edges: u32,
}

impl Bookmark {
    /// Records the checksum of the first and last bytes of the part already read.
    pub(super) fn with_edge_checksum(self, content: &Content) -> io::Result<Self> {
        let length = EDGE_BYTES.min(self.offset);
        let mut edges = crc32fast::Hasher::new();
        for start in [0, self.offset - length] {
            edges.update(&content.read_at(start, length as usize)?);
        }
        Ok(Self {
            edges: edges.finalize(),
            ..self
        })
    }

    /// Whether both ends of the part already read are unchanged, which catches nearly any rewrite.
    pub fn edges_match(&self, content: &Content) -> io::Result<bool> {
        Ok(self.with_edge_checksum(content)?.edges == self.edges)
    }

    pub fn checksum_matches(&self, content: &Content) -> io::Result<bool> {
        let mut checksum = crc32fast::Hasher::new();
        for start in (0..self.offset).step_by(CHUNK_BYTES) {
            checksum
                .update(&content.read_at(start, CHUNK_BYTES.min((self.offset - start) as usize))?);
        }
        Ok(checksum.finalize() == self.checksum)
    }
}
