//! Sysroots from a device or an SDK.

mod build_systems;
mod emulation;
mod fixture;
mod init;
mod profile;
mod selection;
