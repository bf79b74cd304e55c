//! What fields hold and routines pass.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Nothing,
    Bool,
    Int,
    Float,
    Text,
    Bytes,
    /// 16-bit words, as buses carry them.
    Words,
}

impl Type {
    /// As JSON for other programs has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::Text => "text",
            Self::Bytes => "bytes",
            Self::Words => "words",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nothing => "nothing",
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Float => "a float",
            Self::Text => "text",
            Self::Bytes => "a list of bytes",
            Self::Words => "a list of 16-bit words",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[repr(u8)]
pub enum Value {
    #[default]
    Nothing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Words(Vec<u16>),
}

/// A borrowed [`Value`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueRef<'a> {
    Nothing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Words(&'a [u16]),
}

impl Value {
    /// Zero, false or empty.
    pub fn default_of(kind: Type) -> Self {
        match kind {
            Type::Nothing => Self::Nothing,
            Type::Bool => Self::Bool(false),
            Type::Int => Self::Int(0),
            Type::Float => Self::Float(0.0),
            Type::Text => Self::Text(String::new()),
            Type::Bytes => Self::Bytes(Vec::new()),
            Type::Words => Self::Words(Vec::new()),
        }
    }

    #[inline(always)]
    pub fn view(&self) -> ValueRef<'_> {
        match self {
            Self::Nothing => ValueRef::Nothing,
            Self::Bool(value) => ValueRef::Bool(*value),
            Self::Int(value) => ValueRef::Int(*value),
            Self::Float(value) => ValueRef::Float(*value),
            Self::Text(value) => ValueRef::Text(value),
            Self::Bytes(value) => ValueRef::Bytes(value),
            Self::Words(value) => ValueRef::Words(value),
        }
    }

    pub fn kind(&self) -> Type {
        self.view().kind()
    }

    /// Takes a value of the same type into the memory already held; false if the type differs.
    #[inline(always)]
    pub(crate) fn overwrite(&mut self, new: ValueRef) -> bool {
        match (new, self) {
            (ValueRef::Nothing, Self::Nothing) => {}
            (ValueRef::Bool(new), Self::Bool(old)) => *old = new,
            (ValueRef::Int(new), Self::Int(old)) => *old = new,
            (ValueRef::Float(new), Self::Float(old)) => *old = new,
            (ValueRef::Text(new), Self::Text(old)) => new.clone_into(old),
            (ValueRef::Bytes(new), Self::Bytes(old)) => new.clone_into(old),
            (ValueRef::Words(new), Self::Words(old)) => new.clone_into(old),
            _ => return false,
        }
        true
    }

    #[inline]
    pub(crate) fn assign(&mut self, new: ValueRef) {
        if !self.overwrite(new) {
            *self = new.to_value();
        }
    }
}

impl ValueRef<'_> {
    #[inline]
    pub fn kind(self) -> Type {
        match self {
            Self::Nothing => Type::Nothing,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Float(_) => Type::Float,
            Self::Text(_) => Type::Text,
            Self::Bytes(_) => Type::Bytes,
            Self::Words(_) => Type::Words,
        }
    }

    /// The size of its content, if that is not a scalar.
    pub fn bytes(self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Words(words) => 2 * words.len(),
            _ => 0,
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Nothing => Value::Nothing,
            Self::Bool(value) => Value::Bool(value),
            Self::Int(value) => Value::Int(value),
            Self::Float(value) => Value::Float(value),
            Self::Text(value) => Value::Text(value.into()),
            Self::Bytes(value) => Value::Bytes(value.into()),
            Self::Words(value) => Value::Words(value.into()),
        }
    }
}

impl fmt::Display for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(value) => write!(f, "{value:?}"),
            Self::Bytes(value) => write!(f, "{value:02X?}"),
            Self::Words(value) => write!(f, "{value:04X?}"),
        }
    }
}

/// The Rust types that a [`Field`](crate::Field) can have: `bool`, `i64`, `f64`, `str`, `[u8]`,
/// `[u16]`, and [`Value`] for a type that is only known from the bench file.
pub trait FieldType {
    type Ref<'a>: Copy;

    fn wrap(value: Self::Ref<'_>) -> ValueRef<'_>;

    /// The content of `value`. The kernel checks types where values enter, so a handler may read
    /// its argument with this; any other type reads as zero or empty.
    fn of(value: ValueRef<'_>) -> Self::Ref<'_>;
}

macro_rules! field_type {
    ($type:ty, $borrowed:ty, $variant:ident) => {
        impl FieldType for $type {
            type Ref<'a> = $borrowed;

            #[inline(always)]
            fn wrap(value: Self::Ref<'_>) -> ValueRef<'_> {
                ValueRef::$variant(value)
            }

            #[inline(always)]
            fn of(value: ValueRef<'_>) -> Self::Ref<'_> {
                if let ValueRef::$variant(value) = value { value } else { Default::default() }
            }
        }
    };
}

field_type!(bool, bool, Bool);
field_type!(i64, i64, Int);
field_type!(f64, f64, Float);
field_type!(str, &'a str, Text);
field_type!([u8], &'a [u8], Bytes);
field_type!([u16], &'a [u16], Words);

impl FieldType for Value {
    type Ref<'a> = ValueRef<'a>;

    fn wrap(value: Self::Ref<'_>) -> ValueRef<'_> {
        value
    }

    fn of(value: ValueRef<'_>) -> Self::Ref<'_> {
        value
    }
}
