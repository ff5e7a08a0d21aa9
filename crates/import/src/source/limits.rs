//! Limits on input size, and the error messages that say how to raise them.

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Limits {
    pub record_mb: usize,
    /// How many times its own size a compressed file may grow to, once it is past 256 MB.
    pub expansion: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            record_mb: 256,
            expansion: 500,
        }
    }
}

impl Limits {
    pub fn record_bytes(self) -> usize {
        self.record_mb << 20
    }

    pub fn record_limit_message(self) -> String {
        format!(
            "the record is past the limit of {} MB; raise it with --max-record-mb",
            self.record_mb
        )
    }

    /// The most that a compressed file of this size may hold.
    pub fn unpacked_bytes(self, size: u64) -> u64 {
        size.saturating_mul(self.expansion).max(256 << 20)
    }

    pub(super) fn expansion_limit_message(most: u64) -> String {
        format!(
            "it expands past the limit of {} MB; raise that with --max-expansion",
            most >> 20
        )
    }
}
