//! Allot's own keys on pods and nodes. On a pod, each may be a label or an annotation, and the
//! label wins.

pub const QUEUE: &str = "allot/queue";
pub const APPLICATION: &str = "allot/application";
pub const GANG_SIZE: &str = "allot/gang-size";
pub const GANG_WITHIN: &str = "allot/gang-within";
pub const DRIVER: &str = "allot/driver";
pub const PARTITION: &str = "allot/partition";
