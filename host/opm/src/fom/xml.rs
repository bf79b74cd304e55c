//! Nested elements and their text, streamed.

use std::io::{self, BufWriter, Write};

use flatsat_page::xml_text;
use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use crate::bom::Name;

pub struct Xml<W: Write> {
    writer: Writer<BufWriter<W>>,
    /// The present namespace's prefix, with its colon.
    prefix: &'static str,
    /// Room for a tag with the prefix.
    tag: String,
}

impl<W: Write> Xml<W> {
    pub fn document(
        out: W,
        root: &str,
        attributes: &[(&str, &str)],
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let writer = Writer::new_with_indent(BufWriter::with_capacity(1 << 16, out), b'\t', 1);
        let mut xml = Self { writer, prefix: "", tag: String::new() };
        xml.writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.writer
            .write_event(Event::Start(BytesStart::new(root).with_attributes(attributes.iter().copied())))?;
        content(&mut xml)?;
        xml.writer.write_event(Event::End(BytesEnd::new(root)))?;
        let out = xml.writer.get_mut();
        out.write_all(b"\n")?;
        out.flush()
    }

    pub fn element(
        &mut self,
        tag: &str,
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.spell(tag);
        self.writer.write_event(Event::Start(BytesStart::new(&self.tag)))?;
        content(self)?;
        self.spell(tag);
        self.writer.write_event(Event::End(BytesEnd::new(&self.tag)))
    }

    /// An element whose first child is its name.
    pub fn named(
        &mut self,
        tag: &str,
        name: &str,
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.element(tag, |xml| {
            xml.text("name", name)?;
            content(xml)
        })
    }

    /// An element of text, unless the text is empty.
    pub fn text(&mut self, tag: &str, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let text = BytesText::from_escaped(partial_escape(xml_text(text)));
        self.element(tag, |xml| xml.writer.write_event(Event::Text(text)))
    }

    pub fn texts<'n>(&mut self, tag: &str, texts: impl IntoIterator<Item = &'n Name>) -> io::Result<()> {
        texts.into_iter().try_for_each(|text| self.text(tag, text))
    }

    pub fn prefixed(
        &mut self,
        prefix: &'static str,
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let outer = std::mem::replace(&mut self.prefix, prefix);
        content(self)?;
        self.prefix = outer;
        Ok(())
    }

    fn spell(&mut self, tag: &str) {
        self.tag.clear();
        self.tag.extend([self.prefix, tag]);
    }
}
