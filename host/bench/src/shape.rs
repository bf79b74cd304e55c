//! The form of what a bench file may say, for listings and schemas.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Any,
    Boolean,
    /// From the first to the second, as far as its type holds.
    Integer(i64, i64),
    Number,
    Text,
    Duration,
    Path,
    Choice(Vec<&'static str>),
    List(Box<Shape>),
    /// A list of this length.
    Tuple(usize),
    /// A table whose keys the user names.
    Map(Box<Shape>),
    /// An open table takes other keys too.
    Table {
        keys: Vec<Parameter>,
        is_open: bool,
    },
    /// The first where a table is written, and otherwise the second.
    TableOr(Box<Shape>, Box<Shape>),
    Cases(Cases),
}

/// [`Shape::of`] some type.
pub type ShapeOf = fn() -> Shape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub is_required: bool,
}

/// A table in which one key chooses what other keys it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases {
    /// What such a table is called: `model`.
    pub name: &'static str,
    /// The key that chooses, which is among the common ones.
    pub tag: &'static str,
    pub common: Vec<Parameter>,
    /// Each value of the tag, with the table of its own keys.
    pub cases: Vec<(&'static str, Shape)>,
}

impl Parameter {
    pub fn optional(name: &'static str, shape: Shape) -> Self {
        Self { name, shape, is_required: false }
    }
}

impl Shape {
    /// A table of these keys and no others.
    pub fn table(keys: impl IntoIterator<Item = Parameter>) -> Self {
        Self::Table { keys: keys.into_iter().collect(), is_open: false }
    }

    /// The keys of the table, or of each table in the list.
    pub fn keys(&self) -> &[Parameter] {
        match self {
            Self::Table { keys, .. } => keys,
            Self::List(item) => item.keys(),
            _ => &[],
        }
    }

    /// Says more of a part than its type does, which is only a table or a text to serde. `path` names
    /// keys and cases, and passes through lists and maps.
    ///
    /// # Panics
    /// If there is no such part.
    #[must_use]
    pub fn with(mut self, path: &[&str], part: Self) -> Self {
        *self.part_at(path).unwrap_or_else(|| panic!("the shape has no part {path:?}")) = part;
        self
    }

    fn part_at(&mut self, path: &[&str]) -> Option<&mut Self> {
        let Some((name, rest)) = path.split_first() else { return Some(self) };
        match self {
            Self::List(item) | Self::Map(item) => item.part_at(path),
            Self::Table { keys, .. } => keys.iter_mut().find(|key| key.name == *name)?.shape.part_at(rest),
            Self::Cases(table) => table.cases.iter_mut().find(|case| case.0 == *name)?.1.part_at(rest),
            _ => None,
        }
    }
}

/// What it takes, in words: `duration`, `list of tables`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any | Self::TableOr(..) => "value",
            Self::Boolean => "boolean",
            Self::Integer(..) => "integer",
            Self::Number => "number",
            Self::Text => "text",
            Self::Duration => "duration",
            Self::Path => "path",
            Self::Choice(names) => {
                return f.write_str(
                    &names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" or "),
                );
            }
            Self::List(item) if matches!(**item, Self::Table { .. }) => "list of tables",
            Self::List(_) => "list",
            Self::Tuple(length) => return write!(f, "list of {length}"),
            Self::Map(_) | Self::Table { .. } | Self::Cases(_) => "table",
        })
    }
}
