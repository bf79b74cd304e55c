//! The object model tables as plain data. All names are legal in HLA.

use crate::bom::{Name, Source};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectModel {
    /// Each comes after its superclass.
    pub objects: Vec<Class>,
    pub interactions: Vec<Class>,
    pub data_types: Vec<DataType>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Class {
    pub name: Name,
    /// Its superclass's place in the same list, unless that is the root.
    pub parent: Option<usize>,
    /// The name of its entity type or event type.
    pub semantics: Name,
    /// The attributes or parameters that it declares.
    pub members: Vec<Member>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub name: Name,
    pub data_type: Name,
    pub semantics: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub name: Name,
    pub semantics: Name,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Simple {
        representation: &'static str,
    },
    /// Each enumerator's value is its place.
    Enumerated(Vec<Name>),
    Array {
        element: Name,
    },
}
