//! Conditions on a table's columns, which have no types.
//!
//! The cells cannot tell: `0` may be followed by `0.5`, and `1` may be a number, true or text. So a
//! column is read as the type that the clause around its name calls for.

use flatsat_expr::{Condition, Error};
use flatsat_kernel::Type;
use indexmap::IndexSet;

/// The columns that conditions read, each with a type. A condition's fields index this list.
#[derive(Default)]
pub(crate) struct Readings(pub IndexSet<(String, Type)>);

impl Readings {
    /// `admit` may refuse a name.
    pub fn parse(
        &mut self,
        text: &str,
        admit: impl Fn(&str) -> Result<(), String>,
    ) -> Result<Condition<usize>, Error> {
        let plain = without_quoted(text);
        Condition::parse(text, |name| {
            admit(name)?;
            // The parser hands out slices of the text.
            let start = name.as_ptr().addr() - text.as_ptr().addr();
            let reading = (name.to_owned(), type_between(&plain[..start], &plain[start + name.len()..]));
            let index = self.0.insert_full(reading).0;
            Ok((index, self.0[index].1))
        })
    }
}

/// Blanks what stands between quotation marks or backticks, byte for byte.
fn without_quoted(text: &str) -> String {
    let (mut plain, mut open) = (String::new(), None);
    for character in text.chars() {
        match open {
            Some(quote) if quote != character => plain.extend(std::iter::repeat_n(' ', character.len_utf8())),
            _ => {
                open = Some(character).filter(|_| open.is_none() && matches!(character, '"' | '\'' | '`'));
                plain.push(character);
            }
        }
    }
    plain
}

/// A clause reaches to the next `&&` or `||` on either side.
fn type_between(before: &str, after: &str) -> Type {
    let start = ["&&", "||"].into_iter().filter_map(|joint| Some(before.rfind(joint)? + joint.len())).max();
    let end = ["&&", "||"].into_iter().filter_map(|joint| after.find(joint)).min();
    let clause = [&before[start.unwrap_or(0)..], " ", &after[..end.unwrap_or(after.len())]].concat();
    let mut words = clause.split(|c: char| !(c.is_alphanumeric() || "_.-".contains(c)));
    if clause.contains(['"', '\'']) {
        Type::Text
    } else if clause.contains(['&', '|']) {
        Type::Int
    } else if words.any(|word| matches!(word, "true" | "false"))
        || !clause.contains(|c| "<>=+-*/%".contains(c))
    {
        Type::Bool
    } else {
        Type::Float
    }
}
