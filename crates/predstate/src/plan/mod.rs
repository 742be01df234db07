//! From a model with rewards to a policy.
