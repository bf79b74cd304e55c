//! XML as a stream of elements, within limits on nesting and on the size of one piece.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use crate::Error;

const MAX_DEPTH: usize = 1000;
/// The most bytes in one tag or one run of text.
const MAX_PIECE: usize = 4 << 20;

/// A fault, to which [`walk`] adds the file and the line.
pub type Fault = Box<dyn std::error::Error>;

pub trait Visitor {
    /// What it remembers of an open element.
    type Node: Copy;

    fn open(&mut self, parent: Option<Self::Node>, tag: Tag) -> Result<Self::Node, Fault>;
    fn text(&mut self, node: Self::Node, text: &str);
    fn close(&mut self, node: Self::Node) -> Result<(), Fault>;
}

#[derive(Clone, Copy)]
pub struct Tag<'a>(&'a BytesStart<'a>);

impl<'a> Tag<'a> {
    pub fn name(self) -> &'a [u8] {
        self.0.name().into_inner()
    }

    /// The values of these attributes. An absent one is empty.
    pub fn values<const N: usize>(self, names: [&str; N]) -> Result<[Cow<'a, str>; N], Fault> {
        let mut values = [const { None }; N];
        // The library's own search for repeats is quadratic in the number of attributes.
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute?;
            if let Some(place) = names.iter().position(|name| name.as_bytes() == attribute.key.as_ref())
                && values[place].replace(attribute.unescape_value()?).is_some()
            {
                return Err(format!("the attribute `{}` is given twice", names[place]).into());
            }
        }
        Ok(values.map(Option::unwrap_or_default))
    }
}

pub fn walk(file_name: &str, input: impl BufRead, visitor: &mut impl Visitor) -> Result<(), Error> {
    let mut reader = quick_xml::Reader::from_reader(Metered { input, line: 1, piece: 0 });
    reader.config_mut().expand_empty_elements = true;
    visit(&mut reader, visitor).map_err(|fault| Error {
        place: format!("{file_name}:{}", reader.get_ref().line),
        cause: match fault.downcast_ref() {
            Some(quick_xml::Error::Io(cause)) => cause.to_string(),
            Some(cause) => format!("broken XML: {cause}"),
            None => fault.to_string(),
        },
    })
}

fn visit(
    reader: &mut quick_xml::Reader<Metered<impl BufRead>>,
    visitor: &mut impl Visitor,
) -> Result<(), Fault> {
    let (mut buffer, mut open, mut has_root) = (Vec::new(), Vec::new(), false);
    loop {
        buffer.clear();
        reader.get_mut().piece = 0;
        let text = match reader.read_event_into(&mut buffer)? {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(format!("elements nest more than {MAX_DEPTH} deep").into());
            }
            Event::Start(_) if has_root && open.is_empty() => {
                return Err("broken XML: a second root element".into());
            }
            Event::Start(tag) => {
                has_root = true;
                open.push(visitor.open(open.last().copied(), Tag(&tag))?);
                continue;
            }
            Event::End(_) => {
                open.pop().map_or(Ok(()), |node| visitor.close(node))?;
                continue;
            }
            Event::Text(text) => text.decode()?,
            Event::CData(text) => text.decode()?,
            Event::GeneralRef(reference) => match reference.resolve_char_ref()? {
                Some(character) => character.to_string().into(),
                None => {
                    let name = reference.decode()?;
                    resolve_xml_entity(&name).ok_or_else(|| format!("unknown entity `&{name};`"))?.into()
                }
            },
            Event::DocType(_) => return Err("a DOCTYPE is refused: entities are never expanded".into()),
            Event::Eof if has_root && open.is_empty() => return Ok(()),
            Event::Eof => return Err("broken XML: the file ends before its model does".into()),
            _ => continue,
        };
        match open.last() {
            Some(&node) => visitor.text(node, &text),
            None if text.trim().is_empty() => {}
            None => return Err("broken XML: text outside the root element".into()),
        }
    }
}

/// Counts lines, and stops a piece before it fills the memory.
struct Metered<R> {
    input: R,
    line: usize,
    piece: usize,
}

impl<R: BufRead> BufRead for Metered<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.piece > MAX_PIECE {
            return Err(io::Error::other(format!("a tag or text is longer than {} MiB", MAX_PIECE >> 20)));
        }
        let bytes = self.input.fill_buf()?;
        Ok(&bytes[..bytes.len().min(MAX_PIECE + 1 - self.piece)])
    }

    fn consume(&mut self, count: usize) {
        if count > 0
            && let Ok(bytes) = self.input.fill_buf()
        {
            self.line += bytes[..count].iter().filter(|&&byte| byte == b'\n').count();
        }
        self.piece += count;
        self.input.consume(count);
    }
}

impl<R: BufRead> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
