//! `tcstore lock`, against loopback repositories that GnuPG signs.

mod fixtures;
mod layers;
mod locks;
mod mirrors;
mod resolution;
mod signatures;
