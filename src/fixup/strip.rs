//! Generates the script that strips a stage's outputs, using for each file the binutils of its architecture.
//! Another architecture's `strip` zeroes the machine field of archive members, or drops the symbol index.

use super::scan::ScannedFile;
use crate::{
    model::{DEBUG_OUTPUT, Tree, format_output_mount_point},
    object_file::{FileSummary, Machine, ObjectSummary},
};
use globset::GlobSet;
use object::elf;
use std::{
    collections::{BTreeMap, HashMap},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Keeps a command line far below the kernel's limit, even with the longest paths.
const MAX_FILES_PER_COMMAND: usize = 100;

pub struct Stripper {
    /// The path prefix of `strip` and `objcopy` for each machine.
    tool_prefixes: HashMap<Machine, String>,
    keep_symbols: GlobSet,
    split_debug_info: bool,
    pre_strip_commands: Vec<u8>,
    /// The files to strip, by tool prefix and `strip` flag.
    batches: BTreeMap<(String, &'static str), Vec<PathBuf>>,
    post_strip_commands: Vec<u8>,
    /// One log message for each file that cannot be stripped.
    pub skip_messages: Vec<String>,
}

impl Stripper {
    /// `tools` is the tree mounted at `/tools`. The seed's binutils handle x86-64 ELF.
    pub fn new(tools: &Tree, keep_symbols: GlobSet, split_debug_info: bool) -> Self {
        let mut tool_prefixes = HashMap::from([(Machine::Elf(elf::EM_X86_64), "/usr/bin/".to_owned())]);
        let triples = tools.iter().filter_map(|(path, _)| path.as_path().to_str()?.strip_circumfix("bin/", "-strip"));
        for triple in triples {
            if let Some(machine) = Machine::from_triple(triple) {
                tool_prefixes.entry(machine).or_insert_with(|| format!("/tools/bin/{triple}-"));
            }
        }
        Self {
            tool_prefixes,
            keep_symbols,
            split_debug_info,
            pre_strip_commands: Vec::new(),
            batches: BTreeMap::new(),
            post_strip_commands: Vec::new(),
            skip_messages: Vec::new(),
        }
    }

    /// Adds the `files` of the output that is mounted at `mount_point` in the sandbox.
    pub fn add_files(&mut self, mount_point: &Path, files: &[ScannedFile]) {
        let mut paths_by_inode: HashMap<u64, PathBuf> = HashMap::new();
        for file in files {
            let Some((objects, flag)) = self.select_strip_flag(file) else { continue };
            let path = mount_point.join(&file.path);
            let tool_prefix = match self.select_tool_prefix(objects) {
                Ok(prefix) => prefix,
                Err(reason) => {
                    self.skip_messages.push(format!("{} is not stripped: {reason}", path.display()));
                    continue;
                }
            };
            if let Some(first_path) = paths_by_inode.get(&file.inode) {
                append_command(&mut self.post_strip_commands, "ln", &["-f".as_ref(), first_path, &path]);
                continue;
            }
            if self.split_debug_info && objects[0].has_debug_info && objects[0].is_linked {
                self.add_split_commands(&tool_prefix, &path, file);
            }
            self.batches.entry((tool_prefix, flag)).or_default().push(path.clone());
            paths_by_inode.insert(file.inode, path);
        }
    }

    /// Returns the objects in `file` and the flag for `strip`, or `None` if there is nothing to remove.
    /// Input for a later link needs its symbols, so only its debug info is removed.
    fn select_strip_flag<'a>(&self, file: &'a ScannedFile) -> Option<(&'a [ObjectSummary], &'static str)> {
        let objects = match &file.summary {
            FileSummary::Object(object) if object.is_linked && !self.keep_symbols.is_match(&file.path) => {
                let is_unstripped = object.has_symbols || object.has_debug_info;
                return is_unstripped.then_some((std::slice::from_ref(object), "--strip-all"));
            }
            FileSummary::Object(object) => std::slice::from_ref(object),
            FileSummary::Archive(members) => members,
            FileSummary::Script(_) => &[],
        };
        objects.iter().any(|object| object.has_debug_info).then_some((objects, "--strip-debug"))
    }

    /// The error is the reason why `objects`, which is not empty, cannot be stripped.
    fn select_tool_prefix(&self, objects: &[ObjectSummary]) -> Result<String, &'static str> {
        let machine = objects[0].machine;
        if objects.iter().any(|object| object.has_lto_code) {
            return Err("it contains LTO code, which strip would corrupt");
        }
        if objects.iter().any(|object| object.machine != machine) {
            return Err("it mixes architectures");
        }
        self.tool_prefixes.get(&machine).cloned().ok_or("`tools` has no strip for its architecture")
    }

    fn add_split_commands(&mut self, tool_prefix: &str, path: &Path, file: &ScannedFile) {
        let debug_root = PathBuf::from(format_output_mount_point(DEBUG_OUTPUT));
        let debug_path = debug_root.join(&file.path).with_added_extension("debug");
        let objcopy = format!("{tool_prefix}objcopy");
        append_command(&mut self.pre_strip_commands, "mkdir", &["-p".as_ref(), &debug_root.join(file.path.parent())]);
        append_command(&mut self.pre_strip_commands, &objcopy, &["--only-keep-debug".as_ref(), path, &debug_path]);
        append_command(&mut self.post_strip_commands, &objcopy, &["--add-gnu-debuglink".as_ref(), &debug_path, path]);
    }

    /// Returns `None` if there is nothing to strip.
    pub fn generate_script(&self) -> Option<Vec<u8>> {
        let mut script = self.pre_strip_commands.clone();
        for ((tool_prefix, flag), paths) in &self.batches {
            for chunk in paths.chunks(MAX_FILES_PER_COMMAND) {
                let flags = [Path::new(flag), Path::new("--enable-deterministic-archives")];
                let arguments: Vec<_> = flags.into_iter().chain(chunk.iter().map(PathBuf::as_path)).collect();
                append_command(&mut script, &format!("{tool_prefix}strip"), &arguments);
            }
        }
        script.extend(&self.post_strip_commands);
        (!script.is_empty()).then_some(script)
    }
}

/// Appends one shell command to `script`, with every word single-quoted.
fn append_command(script: &mut Vec<u8>, program: &str, arguments: &[&Path]) {
    for word in [Path::new(program)].iter().chain(arguments) {
        let parts: Vec<_> = word.as_os_str().as_bytes().split(|&byte| byte == b'\'').collect();
        script.extend([&b"'"[..], &parts.join(&br"'\''"[..]), b"' "].concat());
    }
    script.push(b'\n');
}
