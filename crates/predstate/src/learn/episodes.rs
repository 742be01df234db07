//! Learns the ends of episodes.
