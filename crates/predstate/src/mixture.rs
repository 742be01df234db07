//! The weights of a mixture.
