//! Volumes, holds and the rules about other tasks, as explanations give them.
