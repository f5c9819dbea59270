//! The limits on input. `docs/store.md` lists them for users.

pub const MAX_NAME_BYTES: usize = 128;
/// Leaves a quarter of `PATH_MAX` for the store's own path.
pub const MAX_PATH_BYTES: usize = 3072;
pub const MAX_FILE_NAME_BYTES: usize = 255;
pub const MAX_LINK_TARGET_BYTES: usize = 4095;
/// The kernel's limit on the symlinks in one path lookup.
pub const MAX_SYMLINK_TRAVERSALS: usize = 40;
pub const MAX_TREE_DEPTH: usize = 256;
pub const MAX_TREE_ENTRIES: usize = 2_000_000;
/// Applies to recipes, profiles, settings files and files passed to `read`.
pub const MAX_TEXT_FILE_BYTES: u64 = 16 << 20;
pub const MAX_RECORD_BYTES: u64 = 16 << 20;
pub const MAX_LOG_BYTES: usize = 32 << 20;
/// A bundle may decompress to this many bytes plus [`MAX_BUNDLE_EXPANSION_RATIO`] times its own size.
pub const MAX_BUNDLE_BYTES: u64 = 1 << 30;
pub const MAX_BUNDLE_EXPANSION_RATIO: u64 = 32;
pub const MAX_LOAD_DEPTH: usize = 64;
pub const MAX_STARLARK_STEPS: u64 = 50_000_000;
pub const MAX_STARLARK_HEAP_BYTES: usize = 512 << 20;
/// The total allocation of an evaluation: the Starlark heap, its copy during compaction, and the graph.
pub const MAX_EVALUATION_BYTES: u64 = 3 * MAX_STARLARK_HEAP_BYTES as u64;
pub const MAX_EVALUATION_STACK_BYTES: u64 = 8 << 20;
/// The number of nested values that are searched for stages in one top-level value.
pub const MAX_EXPORTED_VALUES: usize = 4 * MAX_STAGES;
pub const MAX_STAGES: usize = 500_000;
/// For `ldd`: the total size of a file's needed library names and search paths.
pub const MAX_ELF_PATH_BYTES: usize = 1 << 20;
/// For `ldd`: the total size of a file's symbol names.
pub const MAX_ELF_NAME_BYTES: usize = 256 << 20;
/// For `ldd`: the part of a segment that is read.
pub const MAX_ELF_SEGMENT_BYTES: u64 = 1 << 30;
/// Applies to a dynamic loader, its cache and its list of directories.
pub const MAX_LOADER_FILE_BYTES: u64 = 16 << 20;
pub const MAX_LIBRARY_PROBES: usize = 500_000;
