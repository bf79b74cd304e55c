//! flatsat's bench files.
