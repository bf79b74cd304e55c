//! `fom.xml`, in the order of elements that the DIF schema demands.

use std::io::{self, Write};

use super::xml::Xml;
use super::{Class, DataType, Form, INTERACTION_ROOT, Member, OBJECT_ROOT, ObjectModel};
use crate::bom::Bom;

pub const NAMESPACE: &str = "http://standards.ieee.org/IEEE1516-2010";

/// Writes nothing unless every type resolves.
pub fn write(bom: &Bom, out: impl Write) -> io::Result<()> {
    bom.object_model.check_types().map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))?;
    Xml::document(out, "objectModel", &[("xmlns", NAMESPACE)], |xml| {
        xml.element("modelIdentification", |xml| write_identification(xml, bom, "FOM"))?;
        write_tables(xml, &bom.object_model)
    })
}

pub fn write_identification(xml: &mut Xml<impl Write>, bom: &Bom, kind: &str) -> io::Result<()> {
    xml.text("name", bom.name.trim())?;
    xml.text("type", kind)?;
    xml.text("version", "1")?;
    // The schema has no year 0.
    let date = bom.date.filter(|date| date.year() > 0);
    xml.text("modificationDate", &date.map(|date| date.to_string()).unwrap_or_default())?;
    xml.text("description", concat!("Mapped from an OPM model by flatsat ", env!("CARGO_PKG_VERSION")))?;
    if bom.author.is_empty() {
        return Ok(());
    }
    xml.element("poc", |xml| {
        xml.text("pocType", "Primary author")?;
        xml.text("pocName", &bom.author)
    })
}

pub fn write_tables(xml: &mut Xml<impl Write>, model: &ObjectModel) -> io::Result<()> {
    let (mut outermost, mut subclasses) = (Vec::new(), vec![Vec::new(); model.objects.len()]);
    for (place, class) in model.objects.iter().enumerate() {
        class.parent.map_or(&mut outermost, |parent| &mut subclasses[parent]).push(place);
    }
    // The roots hold only their names, so that the module merges with any other.
    xml.element("objects", |xml| {
        xml.named("objectClass", OBJECT_ROOT, |xml| {
            object_classes(xml, &model.objects, &outermost, &subclasses)
        })
    })?;
    xml.element("interactions", |xml| {
        xml.named("interactionClass", INTERACTION_ROOT, |xml| {
            model.interactions.iter().try_for_each(|it| interaction_class(xml, it))
        })
    })?;
    xml.element("dataTypes", |xml| {
        for section in ["simpleDataTypes", "enumeratedDataTypes", "arrayDataTypes"] {
            let mut types =
                model.data_types.iter().filter(|it| section.strip_suffix("Types") == Some(tag(&it.form)));
            xml.element(section, |xml| types.try_for_each(|it| data_type(xml, it)))?;
        }
        Ok(())
    })
}

fn object_classes<W: Write>(
    xml: &mut Xml<W>,
    classes: &[Class],
    places: &[usize],
    subclasses: &[Vec<usize>],
) -> io::Result<()> {
    places.iter().try_for_each(|&place| {
        let class = &classes[place];
        xml.named("objectClass", &class.name, |xml| {
            xml.text("sharing", "PublishSubscribe")?;
            xml.text("semantics", &class.semantics)?;
            class.members.iter().try_for_each(|it| attribute(xml, it))?;
            object_classes(xml, classes, &subclasses[place], subclasses)
        })
    })
}

fn attribute(xml: &mut Xml<impl Write>, attribute: &Member) -> io::Result<()> {
    xml.named("attribute", &attribute.name, |xml| {
        xml.text("dataType", &attribute.data_type)?;
        xml.text("updateType", "Conditional")?;
        xml.text("updateCondition", "On change")?;
        xml.text("ownership", "NoTransfer")?;
        delivery(xml, &attribute.semantics)
    })
}

fn interaction_class(xml: &mut Xml<impl Write>, class: &Class) -> io::Result<()> {
    xml.named("interactionClass", &class.name, |xml| {
        delivery(xml, &class.semantics)?;
        class.members.iter().try_for_each(|parameter| {
            xml.named("parameter", &parameter.name, |xml| {
                xml.text("dataType", &parameter.data_type)?;
                xml.text("semantics", &parameter.semantics)
            })
        })
    })
}

fn delivery(xml: &mut Xml<impl Write>, semantics: &str) -> io::Result<()> {
    xml.text("sharing", "PublishSubscribe")?;
    xml.text("transportation", "HLAreliable")?;
    xml.text("order", "TimeStamp")?;
    xml.text("semantics", semantics)
}

fn tag(form: &Form) -> &'static str {
    match form {
        Form::Simple { .. } => "simpleData",
        Form::Enumerated(_) => "enumeratedData",
        Form::Array { .. } => "arrayData",
    }
}

fn data_type(xml: &mut Xml<impl Write>, DataType { name, semantics, form }: &DataType) -> io::Result<()> {
    xml.named(tag(form), name, |xml| match form {
        Form::Simple { representation } => {
            xml.text("representation", representation)?;
            ["units", "resolution", "accuracy"].iter().try_for_each(|tag| xml.text(tag, "NA"))?;
            xml.text("semantics", semantics)
        }
        Form::Enumerated(enumerators) => {
            xml.text("representation", "HLAinteger32BE")?;
            xml.text("semantics", semantics)?;
            let mut enumerators = enumerators.iter().enumerate();
            enumerators.try_for_each(|(value, name)| {
                xml.named("enumerator", name, |xml| xml.text("value", &value.to_string()))
            })
        }
        Form::Array { element } => {
            xml.text("dataType", element)?;
            xml.text("cardinality", "Dynamic")?;
            xml.text("encoding", "HLAvariableArray")?;
            xml.text("semantics", semantics)
        }
    })
}
