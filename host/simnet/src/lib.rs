//! simNetwork: flatsat's models on other machines, over gRPC.
