//! The bench's side of I/O boards. The bus talks only to a board's model, wherever the board is.

mod feed;
pub mod interface;
mod lock_step;
mod merge;
mod outcomes;
mod reach;
mod seating;
mod wire;

pub(crate) use lock_step::LockStep;
pub(crate) use reach::{Reach, message_in};
pub(crate) use seating::{Board, Seat, Seating};
pub(crate) use wire::Wire;
