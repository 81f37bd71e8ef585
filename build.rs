//! Generates the parsers from `grammar/`, and says how to link the binary.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = std::env::var("OUT_DIR")?;
    println!("cargo::rerun-if-changed=grammar");
    if std::env::var("TARGET")?.ends_with("-linux-gnu") {
        // Loading the unwinder as a shared library is a twentieth of a short run.
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive"
        );
    }
    lalrpop::Configuration::new()
        .set_out_dir(out)
        .process_dir("grammar")
}
