//! flatsat's built-in models.
