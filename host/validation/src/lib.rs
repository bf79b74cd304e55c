//! Terminal validation.
