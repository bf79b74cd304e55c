//! A message's data words as fields: all of them as one list, and the first ones by name.

use std::collections::HashSet;

use flatsat_bench::SettingError;
use flatsat_core::mil1553::DataWords;
use flatsat_kernel::{Context, Entry, Fault, Field, Publisher, Type, check_name};

/// The fields through which a terminal or a controller shows one message's words, and is given them.
pub(crate) trait Data: 'static {
    /// What the message holds at power-up.
    fn initial(&self) -> &[u16];

    fn reset(&self, cx: &mut Context);

    /// What the log calls the message, if not by its place in the bench file.
    fn title(&self) -> Option<&str> {
        None
    }

    /// Publishes the interrupt services that follow a write to the fields.
    fn watch(&self, publisher: &mut Publisher) -> [(Entry, Written); 2];

    /// Shows words that came over the bus.
    fn show(&self, cx: &mut Context, words: &[u16]);

    /// The words to send after a write, which the other fields are made to agree with.
    fn collect(&self, cx: &mut Context, written: Written) -> Result<DataWords, Fault>;
}

/// The services for writes to a message's `list` of words, and to its other fields.
pub(crate) fn publish_services<T>(
    publisher: &mut Publisher,
    name: &str,
    list: Field<[u16]>,
    named: impl Iterator<Item = Field<T>>,
) -> [(Entry, Written); 2] {
    let mut service = |what| publisher.interrupt(&format!("{name}.{what}"), Type::Nothing);
    let services = [(service("list_written"), Written::List), (service("word_written"), Written::Named)];
    publisher.on_write(list, services[0].0);
    named.for_each(|field| publisher.on_write(field, services[1].0));
    services
}

/// What has been written to the list of the message `name`.
pub(crate) fn listed(name: &str, list: &[u16], most: usize) -> Result<DataWords, Fault> {
    let given = list.len();
    DataWords::from_slice(list)
        .filter(|_| given <= most)
        .ok_or_else(|| Fault::new(format_args!("{name} holds at most {most} words, but was given {given}")))
}

pub(crate) struct DataFields {
    name: String,
    most_words: usize,
    list: Field<[u16]>,
    named: Vec<WordField>,
    initial: Vec<u16>,
}

/// An integer field that is sent as one word.
pub(crate) struct WordField {
    pub field: Field<i64>,
    name: String,
    initial: u16,
    wraps: bool,
}

impl WordField {
    pub fn publish(publisher: &mut Publisher, name: String, initial: u16, wraps: bool) -> Self {
        Self { field: publisher.field(&name, "", initial.into()), name, initial, wraps }
    }

    pub fn reset(&self, cx: &mut Context) {
        cx.set(self.field, self.initial.into());
    }

    /// A negative number is in two's complement.
    #[inline]
    pub fn word(&self, cx: &mut Context) -> Result<u16, Fault> {
        let (name, value) = (&self.name, cx.get(self.field));
        match self.wraps || (i16::MIN.into()..=u16::MAX.into()).contains(&value) {
            true => Ok(value as u16),
            false => Err(Fault::new(format_args!(
                "{name} was given {value}, which does not fit a word; `wrap = true` sends its low 16 bits"
            ))),
        }
    }
}

/// A list of flags that ends the stored state of a terminal or a controller, and that nothing reads.
pub(super) type Unused = Vec<bool>;

/// Takes the names of one message or subaddress. `taken` holds those that its model has used so far, and
/// `beside` the other things that the model publishes under `name`.
pub(super) fn claim_names(
    taken: &mut HashSet<String>,
    name: &str,
    word_names: &[String],
    beside: &[&str],
) -> Result<(), SettingError> {
    let claim = |key, name: &str, is_free| match (check_name(name), is_free) {
        (Err(cause), _) => Err(SettingError::new(key, cause)),
        (_, false) => Err(SettingError::new(key, format!("the name {name:?} is already in use here"))),
        _ => Ok(()),
    };
    claim("name", name, taken.insert(name.into()))?;
    let mut words: HashSet<_> = beside.iter().copied().chain(["list_written", "word_written"]).collect();
    word_names.iter().try_for_each(|word| claim("word_names", word, words.insert(word)))
}

/// Which of the fields someone has written.
#[derive(Clone, Copy)]
pub(crate) enum Written {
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
        wraps: bool,
    ) -> Result<Self, SettingError> {
        check_lengths(most_words, data, word_names)?;
        let list = publisher.field(name, "", data);
        let initial = data.iter().copied().chain(std::iter::repeat(0));
        let named = (word_names.iter().zip(initial))
            .map(|(word, value)| WordField::publish(publisher, format!("{name}.{word}"), value, wraps))
            .collect();
        Ok(Self { name: name.into(), most_words, list, named, initial: data.into() })
    }
}

impl Data for DataFields {
    fn initial(&self) -> &[u16] {
        &self.initial
    }

    fn reset(&self, cx: &mut Context) {
        cx.set(self.list, &self.initial);
        self.named.iter().for_each(|word| word.reset(cx));
    }

    fn watch(&self, publisher: &mut Publisher) -> [(Entry, Written); 2] {
        publish_services(publisher, &self.name, self.list, self.named.iter().map(|word| word.field))
    }

    #[inline]
    fn show(&self, cx: &mut Context, words: &[u16]) {
        cx.set(self.list, words);
        for (named, &word) in self.named.iter().zip(words) {
            cx.set(named.field, word.into());
        }
    }

    fn collect(&self, cx: &mut Context, written: Written) -> Result<DataWords, Fault> {
        let mut words = listed(&self.name, cx.get(self.list), self.most_words)?;
        while words.len() < self.named.len() {
            words.extend(&[0]);
        }
        for (word, named) in words.iter_mut().zip(&self.named) {
            match written {
                Written::List => cx.set(named.field, (*word).into()),
                Written::Named => *word = named.word(cx)?,
            }
        }
        if let Written::Named = written {
            cx.set(self.list, &words);
        }
        Ok(words)
    }
}
