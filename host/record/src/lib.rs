//! flatsat's recordings: IRIG 106 Chapter 10 and CSV.
