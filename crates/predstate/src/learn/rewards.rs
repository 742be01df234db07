//! Learns rewards.
