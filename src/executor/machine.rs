//! Measures the available cores and memory, and derives the default job count and build directory storage.

use crate::store::BuildDir;
use std::{fs, path::Path};

const GIB: u64 = 1 << 30;
/// The memory needed to compile GCC's largest source file, plus a margin.
const MEMORY_PER_JOB: u64 = 900 << 20;
/// Build directories are on disk unless this much memory remains after the jobs' share.
const MIN_BUILD_DIRECTORY_MEMORY: u64 = 4 * GIB;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub cores: usize,
    /// The bytes that are available now, both on the host and in each cgroup that contains this process.
    pub memory: u64,
}

impl Machine {
    pub fn measure() -> Self {
        let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
        let host_bytes = parse_counter(&meminfo, "MemAvailable:").map(|kib| kib << 10);
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let cgroup_bytes = read_available_cgroup_memory(&membership, Path::new("/sys/fs/cgroup"));
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            memory: host_bytes.into_iter().chain(cgroup_bytes).min().unwrap_or(0),
        }
    }

    pub fn compute_default_job_count(&self) -> usize {
        self.cores.min(self.compute_max_job_count())
    }

    /// The number of jobs that fit in `memory`, and at least 1.
    pub fn compute_max_job_count(&self) -> usize {
        ((self.memory / MEMORY_PER_JOB) as usize).max(1)
    }

    pub fn choose_build_dir(&self, job_count: usize) -> BuildDir {
        if self.compute_spare_memory(job_count) >= MIN_BUILD_DIRECTORY_MEMORY {
            BuildDir::Memory
        } else {
            BuildDir::Disk
        }
    }

    /// The bytes that remain for all build directories after reserving memory for `job_count` jobs.
    pub fn compute_spare_memory(&self, job_count: usize) -> u64 {
        self.memory.saturating_sub(MEMORY_PER_JOB.saturating_mul(job_count as u64))
    }
}

/// The file and counter names of one version of the cgroup memory controller.
struct MemoryController {
    /// Relative to the cgroup mount point.
    directory: &'static str,
    limit_files: &'static [&'static str],
    usage_file: &'static str,
    /// The counters in `memory.stat` for memory that the kernel can reclaim. The file LRU lists exclude
    /// tmpfs pages, unlike the `file` and `cache` counters.
    reclaimable_counters: &'static [&'static str],
}

const CGROUP_V1: MemoryController = MemoryController {
    directory: "memory",
    limit_files: &["memory.limit_in_bytes"],
    usage_file: "memory.usage_in_bytes",
    reclaimable_counters: &["total_active_file", "total_inactive_file"],
};

const CGROUP_V2: MemoryController = MemoryController {
    directory: "",
    // Above `memory.high`, the kernel throttles the cgroup's processes.
    limit_files: &["memory.max", "memory.high"],
    usage_file: "memory.current",
    reclaimable_counters: &["active_file", "inactive_file", "slab_reclaimable"],
};

impl MemoryController {
    /// Returns the limit of the cgroup at `directory` minus its unreclaimable usage, or `None` if it has no limit.
    fn read_available_bytes(&self, directory: &Path) -> Option<u64> {
        let read_number = |name: &str| fs::read_to_string(directory.join(name)).ok()?.trim().parse::<u64>().ok();
        let limit = self.limit_files.iter().filter_map(|name| read_number(name)).min()?;
        let usage = read_number(self.usage_file).unwrap_or(0);
        let statistics = fs::read_to_string(directory.join("memory.stat")).unwrap_or_default();
        let reclaimable = self.reclaimable_counters.iter().filter_map(|name| parse_counter(&statistics, name)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
    }
}

/// Returns the minimum available memory over this process's cgroups and their ancestors.
/// `membership` is the content of `/proc/self/cgroup`.
fn read_available_cgroup_memory(membership: &str, mount_point: &Path) -> Option<u64> {
    let available_bytes = membership.lines().filter_map(|line| {
        let (_hierarchy_id, rest) = line.split_once(':')?;
        let (controller_names, cgroup) = rest.split_once(':')?;
        let controller = if controller_names.is_empty() {
            CGROUP_V2
        } else if controller_names.split(',').any(|name| name == "memory") {
            CGROUP_V1
        } else {
            return None;
        };
        let root = mount_point.join(controller.directory);
        let ancestors = Path::new(cgroup.trim_start_matches('/')).ancestors();
        ancestors.filter_map(|ancestor| controller.read_available_bytes(&root.join(ancestor))).min()
    });
    available_bytes.min()
}

/// Returns the number after `name` in a table with one counter per line.
fn parse_counter(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| {
        let mut fields = line.split_whitespace();
        fields.next().filter(|&field| field == name)?;
        fields.next()?.parse().ok()
    })
}
