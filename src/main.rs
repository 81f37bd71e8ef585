//! The `verdict` command.

/// The system's allocator fragments where threads free each other's memory, and faults more pages in.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    verdict::cli::main()
}
