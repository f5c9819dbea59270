//! Also the build script.

extern crate bzip2_sys;

use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn BZ2_bzlibVersion() -> *const c_char;
}

fn main() {
    println!("{} {:?}", std::env::consts::ARCH, unsafe { CStr::from_ptr(BZ2_bzlibVersion()) });
}
