//! Episodes that a step ends.
