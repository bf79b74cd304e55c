//! A message's data words as fields: all of them as one list, and the first ones by name.

use flatsat_bench::SettingError;
use flatsat_core::mil1553::DataWords;
use flatsat_kernel::{Context, Entry, Fault, Field, Publisher, Type, is_name};

pub(super) struct DataFields {
    name: String,
    most_words: usize,
    list: Field<[u16]>,
    named: Vec<Field<i64>>,
}

/// Which of the fields someone has written.
#[derive(Clone, Copy)]
pub(super) enum Written {
    List,
    Named,
}

/// Refuses more `data` or `word_names` than the message has words.
pub(super) fn check_lengths(
    most_words: usize,
    data: &[u16],
    word_names: &[String],
) -> Result<(), SettingError> {
    match [("data", data.len()), ("word_names", word_names.len())]
        .into_iter()
        .find(|given| given.1 > most_words)
    {
        Some((key, length)) => {
            Err(SettingError::new(key, format!("{length} are given, for {most_words} words")))
        }
        None => Ok(()),
    }
}

impl DataFields {
    pub fn publish(
        publisher: &mut Publisher,
        name: &str,
        most_words: usize,
        data: &[u16],
        word_names: &[String],
    ) -> Result<Self, SettingError> {
        check_lengths(most_words, data, word_names)?;
        let names = word_names.iter().map(|word| ("word_names", word.as_str()));
        if let Some((key, wrong)) = names.chain([("name", name)]).find(|(_, name)| !is_name(name)) {
            return Err(SettingError::new(
                key,
                format!("{wrong:?} is not a name: use letters, digits, _ and -"),
            ));
        }
        let list = publisher.field(name, "", data);
        let initial = data.iter().copied().chain(std::iter::repeat(0));
        let named = (word_names.iter().zip(initial))
            .map(|(word, value)| publisher.field(&format!("{name}.{word}"), "", value.into()))
            .collect();
        Ok(Self { name: name.into(), most_words, list, named })
    }

    /// Publishes the interrupt services that follow a write to the fields.
    pub fn watch(&self, publisher: &mut Publisher) -> [(Entry, Written); 2] {
        let mut service = |what| publisher.interrupt(&format!("{}.{what}", self.name), Type::Nothing);
        let (list, named) = (service("list_written"), service("word_written"));
        publisher.on_write(self.list, list);
        self.named.iter().for_each(|&field| publisher.on_write(field, named));
        [(list, Written::List), (named, Written::Named)]
    }

    /// Shows words that came over the bus.
    #[inline]
    pub fn show(&self, cx: &mut Context, words: &[u16]) {
        cx.set(self.list, words);
        for (&field, &word) in self.named.iter().zip(words) {
            cx.set(field, word.into());
        }
    }

    /// The words to send after a write, which the other fields are made to agree with.
    pub fn collect(&self, cx: &mut Context, written: Written) -> Result<DataWords, Fault> {
        let list = cx.get(self.list);
        let Some(mut words) = DataWords::from_slice(list).filter(|_| list.len() <= self.most_words) else {
            let (name, most, given) = (&self.name, self.most_words, list.len());
            return Err(Fault::new(format_args!("{name} holds at most {most} words, but was given {given}")));
        };
        while words.len() < self.named.len() {
            words.extend(&[0]);
        }
        for (word, &field) in words.iter_mut().zip(&self.named) {
            match written {
                Written::List => cx.set(field, (*word).into()),
                // The low 16 bits, so that a counter wraps and a negative number is in two's complement.
                Written::Named => *word = cx.get(field) as u16,
            }
        }
        if let Written::Named = written {
            cx.set(self.list, &words);
        }
        Ok(words)
    }
}
