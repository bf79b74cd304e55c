//! Conditions on fields, such as `obc.selector == 1 && battery.volts > 26.5`.
//!
//! A [`Condition`] is parsed and type-checked once. Evaluating it looks nothing up by name and
//! allocates nothing. From the loosest binding to the tightest: `||`, `&&`, the comparisons, `|`,
//! `&`, `+ -`, `* / %`, and `! -`. Integers become floats where the two meet, and `/` always gives a float.

mod lex;
mod parse;
mod tree;

use std::convert::Infallible;

use flatsat_kernel::{Failure, FieldRef, Kernel, Oversight, Type, ValueRef, hint};

/// The longest condition, in bytes.
pub const MAX_LENGTH: usize = 4096;
/// How deep brackets, signs and functions may be nested.
pub const MAX_NESTING: usize = 32;
/// The most operators in one condition.
pub const MAX_OPERATORS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {column}: {cause}")]
pub struct Error {
    /// In characters, from 1.
    pub column: usize,
    pub cause: String,
}

/// Where the values of fields of the type `F` come from.
pub trait Source<F> {
    type Error;

    fn value(&mut self, field: F) -> Result<ValueRef<'_>, Self::Error>;
}

impl Source<FieldRef> for Kernel {
    type Error = Failure;

    #[inline]
    fn value(&mut self, field: FieldRef) -> Result<ValueRef<'_>, Failure> {
        self.get(field)
    }
}

impl Source<FieldRef> for Oversight<'_> {
    type Error = Infallible;

    #[inline]
    fn value(&mut self, field: FieldRef) -> Result<ValueRef<'_>, Infallible> {
        Ok(self.get(field))
    }
}

#[derive(Clone, Debug)]
pub struct Condition<F = FieldRef> {
    root: tree::Truth<F>,
    fields: Vec<F>,
    texts: Vec<Text<F>>,
}

/// A quoted text, and the field that it is compared with.
#[derive(Clone, Debug)]
pub struct Text<F> {
    column: usize,
    pub field: F,
    pub text: String,
}

impl Condition {
    /// A condition on the kernel's fields. One that has states can be compared only with those, or with
    /// a number, which is how a code without a state shows.
    pub fn new(text: &str, kernel: &Kernel) -> Result<Self, Error> {
        let condition =
            Self::parse(text, |path| kernel.field(path).map(|field| (field, kernel.type_of(field))))?;
        for &Text { column, field, ref text } in &condition.texts {
            let states = kernel.states_of(field);
            if !states.is_empty() && !states.contains(text) && text.parse::<u64>().is_err() {
                let (path, hint) = (kernel.path_of(field), hint(text, states.iter().map(String::as_str)));
                return Err(Error { column, cause: format!("{path} has no state {text:?}{hint}") });
            }
        }
        Ok(condition)
    }
}

impl<F: Copy> Condition<F> {
    /// `find` gives a path's field and type, or says why there is none.
    pub fn parse(text: &str, mut find: impl FnMut(&str) -> Result<(F, Type), String>) -> Result<Self, Error> {
        let mut fields = Vec::new();
        let (root, texts) =
            parse::condition(text, &mut |path| find(path).inspect(|found| fields.push(found.0)))?;
        Ok(Self { root, fields, texts })
    }

    /// The fields that it reads, once for each mention.
    pub fn fields(&self) -> &[F] {
        &self.fields
    }

    pub fn texts(&self) -> &[Text<F>] {
        &self.texts
    }

    #[inline]
    pub fn holds<S: Source<F>>(&self, source: &mut S) -> Result<bool, S::Error> {
        self.root.evaluate(source)
    }
}

#[cfg(test)]
mod tests;
