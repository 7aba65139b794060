//! Stand-ins for the model checker.
