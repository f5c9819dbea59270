//! The store: commits, roots, access control, garbage collection and repair.

mod access;
mod commit;
mod faults;
mod gc;
mod locations;
mod released;
mod roots;
mod stress;
mod trees;
mod verify;
