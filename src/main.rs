//! The `allot` command.

mod cli;

/// The writer allocates what readers free. The system's allocator makes them wait for each other
/// over that, and keeps what a burst has used.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
