//! flatsat's simulation kernel: models, fields and the run loop.
