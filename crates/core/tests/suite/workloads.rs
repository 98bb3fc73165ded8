//! Finding workloads by their names, and where their pending demand counts.
