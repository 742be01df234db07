//! Learning from a stream.
