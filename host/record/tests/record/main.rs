//! The writers and the reader against each other, against real recordings and against pychapter10.

mod compare;
mod damage;
mod listing;
mod real;
mod round_trip;
mod support;
mod time;
mod values;
