//! Target profiles: `targets/NAME.toml`, merged over the profile that it is `based_on`, completed with the defaults
//! of the catalog, and validated.

mod architecture;
mod catalog;
mod flags;
mod inherit;
mod layer;
mod packages;
mod pattern;
mod prebuilt;
mod resolve;
mod resolved;
mod schema;
mod system;
mod triple;
mod values;

pub use catalog::Catalog;
pub use layer::{format_path, list_names, parse_name};
pub use resolved::{AnnotatedValue, Profile, ResolvedDistribution};
