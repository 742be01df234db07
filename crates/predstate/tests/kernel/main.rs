//! The kernel against path enumeration and a textbook pass, and what is built on it.

mod cases;
mod decoding;
mod learning;
mod passes;
mod textbook;
