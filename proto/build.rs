//! Generates the gRPC code with a compiler written in Rust, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=morphgrid");
    let descriptors = protox::compile(["morphgrid/v1/coordinator.proto", "morphgrid/worker/v1/dispatch.proto"], ["."])?;
    let mut builder = tonic_prost_build::configure();
    for shown_as_json in ["Status", "Groups", "Worker"] {
        builder = builder.type_attribute(format!(".morphgrid.v1.{shown_as_json}"), "#[derive(serde::Serialize)]");
    }
    Ok(builder.compile_fds(descriptors)?)
}
