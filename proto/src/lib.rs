//! flatsat's gRPC interfaces.
