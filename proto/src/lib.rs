//! flatsat's gRPC interfaces, generated from the `.proto` files beside this crate's manifest.

pub mod control {
    tonic::include_proto!("flatsat.control.v1");
}

pub mod simnetwork {
    /// The version that `Hello` carries. It changes whenever the two sides could misunderstand each other.
    pub const PROTOCOL: u32 = 1;

    tonic::include_proto!("flatsat.simnetwork");
}
