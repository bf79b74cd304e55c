//! Names that are legal in HLA, and as identifiers in the code that tools make from a FOM.

use foldhash::HashMap;

use crate::bom::Name;

const MAX_LENGTH: usize = 64;

/// Gives out names that differ from each other, whatever the letter case.
#[derive(Default)]
pub struct Namer {
    uses: HashMap<String, usize>,
}

impl Namer {
    pub fn name(&mut self, text: &str) -> Name {
        let name = legal(text);
        let uses = self.uses.entry(name.to_ascii_lowercase()).or_default();
        *uses += 1;
        // No other name holds an underscore.
        if *uses == 1 { name.into() } else { format!("{name}_{uses}").into() }
    }
}

/// The words in ASCII letters and digits, capitalized and joined.
fn legal(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for word in deunicode::deunicode_with_tofu_cow(text, " ").split(|it: char| !it.is_ascii_alphanumeric()) {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.push_str(letters.as_str());
    }
    name.truncate(MAX_LENGTH);
    // The standard keeps "HLA…" and "NA" for itself.
    let is_reserved =
        name.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("hla")) || name.eq_ignore_ascii_case("na");
    if is_reserved || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name.insert(0, 'X');
    }
    name
}
