//! The options that several commands share.

use crate::workspace::{
    BuildDir, BuildSettings, CacheSelection, DEFAULT_CACHE_TIMEOUT, DEFAULT_COMPRESSION_LEVEL, MAX_COMPRESSION_LEVEL,
    PublishSettings,
};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use std::{num::NonZeroU16, path::PathBuf, time::Duration};

/// The options of every command that may build.
#[derive(Args)]
pub struct BuildArgs {
    /// How many compilers may run at once, over all stages [default: the number of cores, if memory allows]
    #[arg(short, long, env = "TCSTORE_JOBS", value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// Where to create build directories [default: in memory, if enough is available]
    #[arg(long, env = "TCSTORE_BUILD_DIR", value_name = "MEDIUM")]
    #[arg(value_parser = PossibleValuesParser::new(["memory", "disk"]).try_map(|name| name.parse::<BuildDir>()))]
    build_dir: Option<BuildDir>,
    /// Use no network; caches that are directories are still used
    #[arg(long)]
    offline: bool,
    /// Fail if no cache provides what is missing
    #[arg(long)]
    no_build: bool,
    /// After a failure, build the stages that do not depend on it
    #[arg(short, long)]
    keep_going: bool,
    /// Keep the build directory of a stage that fails
    #[arg(short = 'K', long)]
    keep_failed: bool,
    /// Fail a stage that runs for longer than this
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Fail a stage that produces no output for this long
    #[arg(long, value_name = "SECONDS")]
    max_silence: Option<u64>,
    /// Where to download Debian's files when apt cannot, separated by spaces
    #[arg(long, env = "TCSTORE_DEBIAN_MIRRORS", hide_env_values = true, value_name = "URLS")]
    debian_mirrors: Option<String>,
    #[command(flatten)]
    caches: CacheArgs,
}

impl BuildArgs {
    pub fn into_settings(self) -> BuildSettings {
        self.into_settings_with_target(None)
    }

    /// `target` is the cache that the command pushes to or compares against.
    pub fn into_settings_with_target(self, target: Option<String>) -> BuildSettings {
        BuildSettings {
            jobs: self.jobs,
            build_dir: self.build_dir,
            offline: self.offline,
            no_build: self.no_build,
            keep_going: self.keep_going,
            keep_failed: self.keep_failed,
            timeout: self.timeout.map(Duration::from_secs),
            max_silence: self.max_silence.map(Duration::from_secs),
            debian_mirrors: self.debian_mirrors.map(|urls| urls.split_whitespace().map(String::from).collect()),
            caches: CacheSelection { target, ..self.caches.into_selection() },
        }
    }
}

/// The options of every command that reads from caches.
#[derive(Args)]
pub struct CacheArgs {
    /// A cache to download from: a directory, or an http, https or s3 URL; repeat for more, in order [env: TCSTORE_FROM]
    #[arg(long, value_name = "URL")]
    from: Vec<String>,
    /// A public key whose signatures to accept; repeat for more [env: TCSTORE_TRUST]
    #[arg(long, value_name = "KEY")]
    trust: Vec<String>,
    /// Accept a result only if this many trusted keys have each built it
    #[arg(long, env = "TCSTORE_BUILDERS", value_name = "N")]
    builders: Option<usize>,
    /// Do not use any cache
    #[arg(long, conflicts_with = "from")]
    no_cache: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl CacheArgs {
    pub fn into_selection(self) -> CacheSelection {
        let Self { from, trust, builders, no_cache, connection } = self;
        let timeout = Duration::from_secs(connection.cache_timeout);
        CacheSelection { from, target: None, trust, builders, no_cache, timeout }
    }
}

/// The options of every command that connects to a cache.
#[derive(Args)]
pub struct ConnectionArgs {
    /// The timeout for connecting to a cache and for each read from it
    #[arg(long, env = "TCSTORE_CACHE_TIMEOUT", value_name = "SECONDS", default_value_t = DEFAULT_CACHE_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    cache_timeout: u64,
}

impl ConnectionArgs {
    /// For a command that uses only the cache `target`.
    pub fn select_target(self, target: String) -> CacheSelection {
        CacheSelection { target: Some(target), timeout: Duration::from_secs(self.cache_timeout), ..Default::default() }
    }
}

/// The options of every command that signs and compresses.
#[derive(Args)]
pub struct PublishArgs {
    /// The secret key to sign with [default: the key in TCSTORE_SECRET_KEY]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The zstd level of archives, from 1 (fastest) to 22 (smallest)
    #[arg(long, env = "TCSTORE_COMPRESSION", value_name = "LEVEL", default_value_t = DEFAULT_COMPRESSION_LEVEL)]
    #[arg(value_parser = clap::value_parser!(i32).range(1..=MAX_COMPRESSION_LEVEL.into()))]
    compression: i32,
}

impl PublishArgs {
    pub fn into_settings(self) -> PublishSettings {
        PublishSettings { key_file: self.key, compression_level: self.compression, ..Default::default() }
    }
}
