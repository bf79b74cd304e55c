//! The MIL-STD-1553B bus as part of a flatsat bench.
