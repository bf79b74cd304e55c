//! Makes names single lines, and unique.

use std::collections::HashMap;

use crate::Model;
use crate::model::{Origin, RelationKind};

pub fn tidy(model: &mut Model) {
    let mut renamed = make_unique(model.things.iter_mut().map(|it| (&mut it.name, it.origin)), "Unnamed");
    for thing in &mut model.things {
        renamed.extend(make_unique(thing.states.iter_mut().map(|it| (&mut it.name, it.origin)), "unnamed"));
    }
    for (origin, text) in renamed {
        model.warnings.push(format!("{}: {text}", model.place(origin)));
    }
    for relation in &mut model.relations {
        if let RelationKind::Tagged { forward, backward } = &mut relation.kind {
            backward.iter_mut().chain([forward]).for_each(collapse);
        }
    }
    let paths = model.links.iter_mut().flat_map(|link| &mut link.paths);
    paths.chain([&mut model.name, &mut model.author]).for_each(collapse);
}

/// The names that are in use, in lower case, each with the last number that was put after it.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    /// Whether the name was free.
    pub fn take(&mut self, name: &str) -> bool {
        self.0.insert(name.to_lowercase(), 1).is_none()
    }

    /// Takes the name with the first free number after it.
    pub fn number(&mut self, name: &str) -> String {
        let key = name.to_lowercase();
        let mut number = self.0.get(&key).map_or(1, |last| last + 1);
        while self.0.contains_key(&format!("{key} {number}")) {
            number += 1;
        }
        self.0.extend([(format!("{key} {number}"), 1), (key, number)]);
        format!("{name} {number}")
    }
}

fn make_unique<'a>(
    items: impl Iterator<Item = (&'a mut String, Origin)>,
    blank: &str,
) -> Vec<(Origin, String)> {
    // All first uses are taken beforehand, so that a number never displaces a name in the file.
    let (mut names, mut repeats) = (Names::default(), Vec::new());
    for (name, origin) in items {
        collapse(name);
        if name.is_empty() || !names.take(name) {
            repeats.push((name, origin));
        }
    }
    let rename = |(name, origin): (&mut String, Origin)| {
        let (new, cause) = match name.as_str() {
            "" => (names.number(blank), "it has no name".into()),
            name => (names.number(name), format!("the name `{name}` is used before")),
        };
        *name = new;
        (origin, format!("{cause}, so this one is called `{name}`"))
    };
    repeats.into_iter().map(rename).collect()
}

/// Leaves single spaces between words. Characters that XML cannot hold count as spaces.
fn collapse(text: &mut String) {
    let is_gap = |it: char| it.is_whitespace() || it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    *text = text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
}
