//! A checked condition: one kind of tree for each type, so that evaluation cannot meet a wrong one.

use std::cmp::Ordering;

use flatsat_kernel::FieldType;

use crate::Source;

/// Whether a comparison holds for an order; there is none if a side is not a number.
pub type Test = fn(Option<Ordering>) -> bool;

#[derive(Clone, Debug)]
pub enum Truth<F> {
    Constant(bool),
    Field(F),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
    Truths(Test, Box<[Self; 2]>),
    Ints(Test, Box<[Int<F>; 2]>),
    Floats(Test, Box<[Float<F>; 2]>),
    Text(Test, F, Box<str>),
}

#[derive(Clone, Debug)]
pub enum Int<F> {
    Constant(i64),
    Field(F),
    Unary(fn(i64) -> i64, Box<Self>),
    Binary(fn(i64, i64) -> i64, Box<[Self; 2]>),
}

#[derive(Clone, Debug)]
pub enum Float<F> {
    Constant(f64),
    Field(F),
    Of(Int<F>),
    Unary(fn(f64) -> f64, Box<Self>),
    Binary(fn(f64, f64) -> f64, Box<[Self; 2]>),
}

impl<F: Copy> Truth<F> {
    pub fn evaluate<S: Source<F>>(&self, s: &mut S) -> Result<bool, S::Error> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Field(field) => bool::of(s.value(*field)?),
            Self::Not(inner) => !inner.evaluate(s)?,
            Self::And(sides) => sides[0].evaluate(s)? && sides[1].evaluate(s)?,
            Self::Or(sides) => sides[0].evaluate(s)? || sides[1].evaluate(s)?,
            Self::Truths(test, sides) => test(sides[0].evaluate(s)?.partial_cmp(&sides[1].evaluate(s)?)),
            Self::Ints(test, sides) => test(sides[0].evaluate(s)?.partial_cmp(&sides[1].evaluate(s)?)),
            Self::Floats(test, sides) => test(sides[0].evaluate(s)?.partial_cmp(&sides[1].evaluate(s)?)),
            Self::Text(test, field, text) => test(str::of(s.value(*field)?).partial_cmp(&**text)),
        })
    }
}

impl<F: Copy> Int<F> {
    fn evaluate<S: Source<F>>(&self, s: &mut S) -> Result<i64, S::Error> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Field(field) => i64::of(s.value(*field)?),
            Self::Unary(apply, inner) => apply(inner.evaluate(s)?),
            Self::Binary(apply, sides) => apply(sides[0].evaluate(s)?, sides[1].evaluate(s)?),
        })
    }
}

impl<F: Copy> Float<F> {
    fn evaluate<S: Source<F>>(&self, s: &mut S) -> Result<f64, S::Error> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Field(field) => f64::of(s.value(*field)?),
            Self::Of(int) => int.evaluate(s)? as f64,
            Self::Unary(apply, inner) => apply(inner.evaluate(s)?),
            Self::Binary(apply, sides) => apply(sides[0].evaluate(s)?, sides[1].evaluate(s)?),
        })
    }
}
