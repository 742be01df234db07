//! Finds the odd cases of a log without a model.
