//! Whether a model holds, what changed, and what kinds of case there are.
