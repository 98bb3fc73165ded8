//! The command's allocator.

use mimalloc::MiMalloc;

/// The writer allocates what readers free. The system's allocator makes them wait for each other
/// over that, and keeps what a burst has used.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Has free pages given back at once, and not seconds later. That lowers the peak, and costs time
/// only where allocation and not the network sets the pace.
pub fn be_frugal() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}
