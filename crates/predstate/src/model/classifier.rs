//! Placeholder: not built yet.
