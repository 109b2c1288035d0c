//! Compiles the shared libraries that the binary carries, and preloads into commands.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=src/target/fork_server.c");
    println!("cargo::rerun-if-changed=src/target/parallel");
    for (source, name) in [("fork_server.c", "fork_server.so"), ("parallel/interposer.c", "interposer.so")] {
        let library = Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join(name);
        let mut compiler = cc::Build::new().opt_level(2).debug(false).get_compiler().to_command();
        compiler.args(["-shared", "-fPIC", "-s"]).arg(Path::new("src/target").join(source));
        let status = compiler.args(["-ldl", "-o"]).arg(library).status();
        assert!(status.is_ok_and(|status| status.success()), "cannot compile {source}");
    }
}
