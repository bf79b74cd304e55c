//! The data type of each object's value.

use foldhash::{HashMap, HashSet};

use super::names::Namer;
use super::{BOOLEAN, DataType, Form, TEXT};
use crate::Index;
use crate::bom::Name;
use crate::model::ThingId;

pub struct Types {
    pub defined: Vec<DataType>,
    pub text: Name,
    /// By thing.
    pub values: Vec<Name>,
    /// Numbers by their representation, and arrays by their element.
    derived: HashMap<Name, Name>,
    /// Classes and attributes take their names from here too, so that no two ever clash.
    pub namer: Namer,
}

impl Types {
    pub fn new(index: &Index, generals_first: &[ThingId], namer: Namer) -> Self {
        let text = Name::from(TEXT);
        let values = vec![text.clone(); generals_first.len()];
        let mut types = Self { defined: Vec::new(), text, values, derived: HashMap::default(), namer };
        // The states of each enumerated type, in lower case.
        let mut enumerations: HashMap<Name, HashSet<String>> = HashMap::default();
        for &place in generals_first {
            let thing = &index.model.things[place];
            if !thing.states.is_empty() {
                let states: HashSet<_> = thing.states.iter().map(|it| it.name.to_lowercase()).collect();
                let mut inherited = index.generals(place).map(|(_, general)| &types.values[general]);
                if let Some(name) =
                    inherited.find(|&it| enumerations.get(it).is_some_and(|all| states.is_subset(all)))
                {
                    types.values[place] = name.clone();
                    continue;
                }
                let mut namer = Namer::default();
                let form =
                    Form::Enumerated(thing.states.iter().map(|state| namer.name(&state.name)).collect());
                types.values[place] = types.define(&format!("{} state", thing.name), form);
                enumerations.insert(types.values[place].clone(), states);
            } else if let Some(value_type) = &thing.value_type {
                types.values[place] = types.basic(value_type);
            } else if let Some((_, general)) = index.generals(place).next() {
                types.values[place] = types.values[general].clone();
            }
        }
        types
    }

    pub fn array_of(&mut self, element: &Name) -> Name {
        let meaning = if *element == self.text { "text" } else { element.trim_start_matches("HLA") };
        self.derive(element, &format!("{meaning} list"), Form::Array { element: element.clone() })
    }

    /// OPCAT's types of value. Characters, dates, times and the user's own types travel as text.
    fn basic(&mut self, value_type: &str) -> Name {
        let (meaning, representation) = match value_type.to_ascii_lowercase().trim_start_matches("unsigned ")
        {
            "boolean" => return BOOLEAN.into(),
            "short" | "int" | "integer" | "long" => ("integer", "HLAinteger64BE"),
            "float" | "double" => ("real", "HLAfloat64BE"),
            _ => return self.text.clone(),
        };
        self.derive(representation, &format!("{meaning} value"), Form::Simple { representation })
    }

    fn derive(&mut self, base: &str, meaning: &str, form: Form) -> Name {
        self.derived.get(base).cloned().unwrap_or_else(|| {
            let name = self.define(meaning, form);
            self.derived.insert(base.into(), name.clone());
            name
        })
    }

    fn define(&mut self, meaning: &str, form: Form) -> Name {
        let name = self.namer.name(meaning);
        self.defined.push(DataType { name: name.clone(), semantics: meaning.into(), form });
        name
    }
}
