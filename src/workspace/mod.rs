//! The crate's public API: a [`Workspace`], and one function for each operation on it.
//!
//! This layer owns the policy: settings, trust, pins and repair. An operation returns a serialisable report and prints
//! nothing. Progress goes to a [`Frontend`].
//!
//! ```no_run
//! use tcstore::workspace::{self, BuildSettings, Frontend, Overrides, Workspace};
//!
//! struct Silent;
//! impl Frontend for Silent {}
//!
//! let workspace = Workspace::load(Overrides::default(), Silent)?;
//! let attrs = ["pkgs/cross/aarch64/gcc".to_owned()];
//! let report = workspace::realise_attrs(&workspace, &BuildSettings::default(), &attrs, None, None)?;
//! for (attr, path) in &report.outputs {
//!     println!("{attr} is at {path}");
//! }
//! # anyhow::Ok(())
//! ```

mod builder;
mod caches;
mod evaluation;
mod frontend;
mod operations;
mod ownership;
mod pins;
mod progress;
mod report_path;
mod settings;
mod state;
mod upload_queue;

pub use builder::BuildSettings;
pub use caches::{CacheSelection, DEFAULT_CACHE_TIMEOUT, PublishSettings, UploadReport};
pub use frontend::{Activity, Frontend, ProgressEvent};
pub use operations::*;
pub use report_path::ReportPath;
pub use settings::Overrides;
pub use state::Workspace;

// The types of lower layers that the operations take or return.
pub use crate::{
    cache::{
        PruneOptions, PruneReport, PushReport,
        archive::{DEFAULT_COMPRESSION_LEVEL, MAX_COMPRESSION_LEVEL},
        server::{ServerEvent, ShutdownHandle, TlsFiles},
    },
    export::{ExportOptions, Format},
    inspect::{
        divergence::{ClosureRow, Divergence},
        rebuild_reasons::Rebuild,
        stage_graph::StageNode,
    },
    model::{Diagnostic, Name},
    store::{BuildDir, GcPolicy, GcReport},
    sysroot::SystemIdentity,
    toolchain::Environment,
};
