//! Object-Process Language: a model as sentences.
//!
//! Text is cut into sentences (`text`), each is matched with a form (`forms`), and the statements
//! are applied in passes (`statements`), so that their order in the text does not matter.

mod draft;
mod forms;
mod implied;
mod links;
mod phrases;
mod predicates;
mod spelling;
mod statements;
mod text;
mod write;

pub use write::{relation_sentence, sentence, write};

use crate::{Error, Model};

/// How many faults one error lists.
const MOST_FAULTS: usize = 20;
const MOST_BYTES: usize = 256 << 20;

/// A warning or a fault, with its line.
type Note = (u32, String);

/// Reads the sentences. [`crate::read`] also checks the model as a whole, for cycles among others.
pub fn read(file_name: &str, text: &str) -> Result<Model, Error> {
    if text.len() > MOST_BYTES {
        let cause = format!("an OPL text may have {} MiB at most", MOST_BYTES >> 20);
        return Err(Error { place: file_name.into(), cause });
    }
    let mut draft = draft::Draft::new(file_name);
    let sentences = text::Sentences::of(text, &mut draft.warnings, &mut draft.faults);
    statements::apply_all(&mut draft, &sentences);
    let draft::Draft { mut model, mut warnings, mut faults, .. } = draft;
    if faults.is_empty() && sentences.iter().next().is_none() {
        return Err(Error { place: file_name.into(), cause: "there is no OPL sentence in it".into() });
    }
    faults.sort_by_key(|fault| fault.0);
    if let Some((line, first)) = faults.first() {
        let mut cause = first.clone();
        for (line, fault) in faults.iter().take(MOST_FAULTS).skip(1) {
            cause += &format!("\n{file_name}:{line}: {fault}");
        }
        if faults.len() > MOST_FAULTS {
            cause += &format!("\nand more: only {MOST_FAULTS} faults are listed");
        }
        return Err(Error { place: format!("{file_name}:{line}"), cause });
    }
    warnings.sort_by_key(|warning| warning.0);
    model.warnings = warnings.iter().map(|(line, text)| format!("{file_name}:{line}: {text}")).collect();
    Ok(model)
}
