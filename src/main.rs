//! The `allot` program: the commands of `allot-cli`, with the console and the allocator.

use mimalloc::MiMalloc;

/// The writer thread allocates what reader threads free. The system's allocator makes them wait
/// for each other over that, and keeps the memory that a burst has used.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> std::process::ExitCode {
    allot_cli::main(allot_cli::ConsoleHooks {
        console: allot::console::router,
        has_client: allot::console::HAS_CLIENT,
        release_memory_eagerly,
    })
}

/// Returns free pages to the system at once, and not seconds later. That lowers the peak, and costs
/// time only where allocation and not the network sets the pace.
fn release_memory_eagerly() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    // A page that a finished thread has left goes to the thread that frees a block of it, and is
    // filled again.
    mimalloc::option_set(mimalloc::sys::mi_option_page_reclaim_on_free, 1);
    mimalloc::option_set(mimalloc::sys::mi_option_page_full_retain, 0);
}
