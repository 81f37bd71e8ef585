//! `-s`, in the commands that otherwise find the specs beside each file.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct SpecArgs {
    /// A spec, or a folder of them; repeatable [default: the nearest `specs` folder]
    #[arg(id = "specs", short = 's', long = "spec", value_name = "SPEC")]
    pub paths: Vec<PathBuf>,
}
