//! The commands, for a model of labels.
