//! Limits the recursion depth and the decompressed size for one pair of files.

use std::io::Read;

const MAX_DEPTH: u32 = 8;
const MAX_DECOMPRESSED_BYTES: u64 = 512 << 20;

pub struct ComparisonBudget {
    remaining_depth: u32,
    remaining_bytes: u64,
}

impl Default for ComparisonBudget {
    fn default() -> Self {
        Self { remaining_depth: MAX_DEPTH, remaining_bytes: MAX_DECOMPRESSED_BYTES }
    }
}

impl ComparisonBudget {
    /// Calls `compare` one level deeper, or returns `None` at the depth limit.
    pub fn descend<T>(&mut self, compare: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.remaining_depth = self.remaining_depth.checked_sub(1)?;
        let result = compare(self);
        self.remaining_depth += 1;
        result
    }

    /// Reads `decoder` to its end. Returns `None` if the stream is corrupt or exceeds the budget.
    pub fn decompress(&mut self, decoder: impl Read) -> Option<Vec<u8>> {
        // Reserve half for the other side of the pair.
        let limit = self.remaining_bytes / 2;
        let mut bytes = Vec::new();
        let result = decoder.take(limit).read_to_end(&mut bytes);
        self.remaining_bytes -= bytes.len() as u64;
        (result.ok()? as u64 != limit).then_some(bytes)
    }
}
