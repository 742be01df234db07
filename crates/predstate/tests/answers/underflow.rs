//! States that fall far behind.
