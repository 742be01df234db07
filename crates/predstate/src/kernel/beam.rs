//! An approximate, pruned pass for searching structures.
