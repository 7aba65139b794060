//! Graph files to edges and vertex names.
