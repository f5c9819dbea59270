//! Object files: auditing, stripping, comparing and resolving them.

mod audit;
mod diff;
mod inspect;
mod ldd;
mod pe;
mod strip;
