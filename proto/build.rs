//! Generates the gRPC code with a compiler written in Rust, so that no `protoc` is needed.

use std::path::PathBuf;

use prost::Message;

const PUBLIC: &str = "morphgrid/v1/coordinator.proto";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=morphgrid");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("public.binpb"), protox::compile([PUBLIC], ["."])?.encode_to_vec())?;

    let descriptors = protox::compile([PUBLIC, "morphgrid/worker/v1/dispatch.proto"], ["."])?;
    let mut builder = tonic_prost_build::configure().btree_map(".");
    for shown_as_json in ["Status", "Groups", "Worker", "NewFinding", "Corpus"] {
        let derive = "#[derive(serde::Serialize, serde::Deserialize)] #[serde(default)]";
        builder = builder.type_attribute(format!(".morphgrid.v1.{shown_as_json}"), derive);
    }
    Ok(builder.compile_fds(descriptors)?)
}
