//! A hash of a run's source fields, which ties stored labels to the run.

use std::fmt;
use std::str::FromStr;

use blake3::Hasher;
use serde::{Deserialize, Serialize};

use crate::json::{self, Node};

/// A run's content hash, written `v1-SKETCH-DIGEST`.
///
/// Hashing every transcript would double the time of a scan. The sketch covers only scalars and sizes,
/// so it is nearly free, and it tells which few runs are worth hashing when labels are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint {
    pub sketch: u32,
    digest: [u8; 16],
}

impl Fingerprint {
    pub fn sketch_of(parts: &[Node<'_>]) -> u32 {
        let mut hasher = Hasher::new();
        for &part in parts {
            if part.is_array() || part.is_object() {
                hasher.update(&(part.size() as u64).to_le_bytes());
            } else {
                json::hash_node(&mut hasher, part);
            }
        }
        u32::from_be_bytes(leading(&hasher))
    }

    pub fn of(parts: &[Node<'_>]) -> Self {
        let mut hasher = Hasher::new();
        parts
            .iter()
            .for_each(|&part| json::hash_node(&mut hasher, part));
        Self {
            sketch: Self::sketch_of(parts),
            digest: leading(&hasher),
        }
    }

    /// The first eight hex digits of the digest, which tell apart runs that share an id.
    pub fn suffix(&self) -> String {
        format!("{:08x}", u128::from_be_bytes(self.digest) >> 96)
    }
}

fn leading<const N: usize>(hasher: &Hasher) -> [u8; N] {
    let mut bytes = [0; N];
    hasher.finalize_xof().fill(&mut bytes);
    bytes
}

/// A 64-bit hash that is the same on every machine and in every release.
pub fn short_hash(feed: impl FnOnce(&mut Hasher)) -> u64 {
    let mut hasher = Hasher::new();
    feed(&mut hasher);
    hash_so_far(&hasher)
}

pub(super) fn hash_so_far(hasher: &Hasher) -> u64 {
    u64::from_be_bytes(leading(hasher))
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digest = u128::from_be_bytes(self.digest);
        write!(out, "v1-{:08x}-{digest:032x}", self.sketch)
    }
}

impl FromStr for Fingerprint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (sketch, digest) = text.trim().strip_prefix("v1-")?.split_once('-')?;
            let digest = u128::from_str_radix(digest, 16).ok()?.to_be_bytes();
            Some(Self {
                sketch: u32::from_str_radix(sketch, 16).ok()?,
                digest,
            })
        };
        parse().ok_or_else(|| {
            format!("{text:?} is not a fingerprint that this release writes; remove it or upgrade")
        })
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}
