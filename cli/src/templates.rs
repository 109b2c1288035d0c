//! What `init` can write: one small campaign for each kind of target.

pub struct Template {
    pub name: &'static str,
    /// The campaign file comes first.
    pub files: &'static [(&'static str, &'static [u8])],
    /// A Python script among them that must be running before the campaign can.
    pub service: Option<&'static str>,
}

/// Data files are those of an example, where one has them.
macro_rules! template {
    ($name:literal $(: $($own:literal),+)? $(; from $example:literal: $($lent:literal),+)?) => {
        Template {
            name: $name,
            files: &[
                ("campaign.toml", include_bytes!(concat!("../templates/", $name, "/campaign.toml"))),
                $($(($own, include_bytes!(concat!("../templates/", $name, "/", $own))),)+)?
                $($(($lent, include_bytes!(concat!("../../examples/", $example, "/", $lent))),)+)?
            ],
            service: None,
        }
    };
}

/// The first is the default.
pub static TEMPLATES: [Template; 10] = [
    template!("python": "median.py"),
    template!("command"),
    template!("serve": "words.py"),
    Template { service: Some("service.py"), ..template!("http": "service.py") },
    template!("onnx"; from "shapes": "model.onnx", "pictures/circle/00.png", "pictures/circle/01.png",
        "pictures/square/00.png", "pictures/square/01.png", "pictures/triangle/00.png", "pictures/triangle/01.png"),
    template!("torch": "network.py"),
    template!("solver"; from "solver": "formulas/sat/change.smt2", "formulas/sat/swap.smt2",
        "formulas/unsat/largest.smt2", "formulas/unsat/meetings.smt2"),
    template!("sql"),
    template!("compiler"; from "compiler": "programs/checksum.h", "programs/heap.c"),
    template!("external"; from "pytest": "durations.py", "test_durations.py"),
];

pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    TEMPLATES.iter().map(|template| template.name)
}
