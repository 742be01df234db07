//! Ends with actions.
