//! Answers to events on standard input, as they arrive.
