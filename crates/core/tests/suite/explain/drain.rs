//! What a drain would displace, and what would block it.
