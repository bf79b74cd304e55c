//! A payload with three cameras, and a controller that fetches their pictures.

mod fetcher;
mod payload;
mod protocol;

pub use fetcher::Fetcher;
pub use payload::Payload;
