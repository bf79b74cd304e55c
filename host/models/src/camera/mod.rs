//! A payload with three cameras, and two ways to fetch their pictures: a controller, or flight software.

mod album;
mod fetcher;
mod operator;
mod payload;
mod protocol;
mod viewfinder;

pub use fetcher::Fetcher;
pub use operator::Operator;
pub use payload::Payload;
