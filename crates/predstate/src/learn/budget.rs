//! The work that a fit may spend.
