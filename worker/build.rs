//! Compiles the fork server, which the binary carries as a shared library.

use std::path::Path;

const SOURCE: &str = "src/target/fork_server.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("fork_server.so");
    let mut compiler = cc::Build::new().opt_level(2).debug(false).get_compiler().to_command();
    let status = compiler.args(["-shared", "-fPIC", "-s", SOURCE, "-o"]).arg(library).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot compile {SOURCE}");
}
