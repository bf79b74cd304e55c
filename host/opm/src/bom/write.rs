//! `bom.xml`. No schema was at hand: see `docs/bom.md` for what is unconfirmed.

use std::io::{self, Write};

use super::{Action, Bom, Characteristic, EventType, Mapping, StateMachine};
use crate::fom::{self, xml::Xml};

const NAMESPACES: [(&str, &str); 3] = [
    ("xmlns", "http://www.sisostds.org/schemas/bom"),
    ("xmlns:modelID", "http://www.sisostds.org/schemas/modelID"),
    ("xmlns:omt", fom::NAMESPACE),
];

/// Writes nothing unless the cross-references hold.
pub fn write(bom: &Bom, out: impl Write) -> io::Result<()> {
    bom.check().map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))?;
    Xml::document(out, "BOM", &NAMESPACES, |xml| {
        xml.element("modelIdentification", |xml| {
            xml.prefixed("modelID:", |xml| fom::write_identification(xml, bom, "BOM"))
        })?;
        xml.element("conceptualModel", |xml| conceptual_model(xml, bom))?;
        xml.element("modelMapping", |xml| {
            mappings(xml, ["entityTypeMapping", "objectClass", "attribute"], &bom.entity_mappings)?;
            mappings(xml, ["eventTypeMapping", "interactionClass", "parameter"], &bom.event_mappings)
        })?;
        xml.element("objectModelDefinition", |xml| {
            xml.prefixed("omt:", |xml| fom::write_tables(xml, &bom.object_model))
        })
    })
}

fn conceptual_model(xml: &mut Xml<impl Write>, bom: &Bom) -> io::Result<()> {
    for pattern in &bom.patterns {
        xml.named("patternOfInterplay", &pattern.name, |xml| {
            pattern.actions.iter().try_for_each(|it| action(xml, "patternAction", it))
        })?;
    }
    bom.state_machines.iter().try_for_each(|it| state_machine(xml, it))?;
    for entity in &bom.entity_types {
        xml.named("entityType", &entity.name, |xml| {
            characteristics(xml, "characteristic", &entity.characteristics)?;
            xml.text("semantics", &entity.semantics)
        })?;
    }
    bom.event_types.iter().try_for_each(|it| event_type(xml, it))
}

fn action<W: Write>(xml: &mut Xml<W>, tag: &str, row: &Action) -> io::Result<()> {
    xml.named(tag, &row.name, |xml| {
        if tag == "patternAction" {
            xml.text("sequence", &row.sequence.to_string())?;
        }
        xml.texts("event", &row.events)?;
        xml.texts("BOM", row.is_pattern.then_some(&row.name))?;
        xml.texts("sender", &row.senders)?;
        xml.texts("receiver", &row.receivers)?;
        xml.texts("condition", &row.conditions)?;
        row.exceptions.iter().try_for_each(|it| action(xml, "exception", it))?;
        row.variations.iter().try_for_each(|it| action(xml, "variation", it))
    })
}

fn state_machine(xml: &mut Xml<impl Write>, machine: &StateMachine) -> io::Result<()> {
    xml.named("stateMachine", &machine.name, |xml| {
        xml.texts("conceptualEntity", &machine.entities)?;
        machine.states.iter().try_for_each(|state| {
            xml.named("state", &state.name, |xml| {
                state.exits.iter().try_for_each(|exit| {
                    xml.element("exitCondition", |xml| {
                        xml.text("exitAction", &exit.action)?;
                        xml.text("nextState", &exit.next)
                    })
                })
            })
        })
    })
}

fn event_type(xml: &mut Xml<impl Write>, event: &EventType) -> io::Result<()> {
    xml.named("eventType", &event.name, |xml| {
        characteristics(xml, "sourceCharacteristic", &event.source_characteristics)?;
        characteristics(xml, "targetCharacteristic", &event.target_characteristics)?;
        characteristics(xml, "contentCharacteristic", &event.content_characteristics)?;
        xml.texts("triggerCondition", &event.trigger_conditions)?;
        xml.text("semantics", &event.semantics)
    })
}

fn characteristics(xml: &mut Xml<impl Write>, tag: &str, rows: &[Characteristic]) -> io::Result<()> {
    rows.iter().try_for_each(|row| xml.named(tag, &row.name, |_| Ok(())))
}

fn mappings(xml: &mut Xml<impl Write>, [tag, class, member]: [&str; 3], rows: &[Mapping]) -> io::Result<()> {
    rows.iter().try_for_each(|row| {
        xml.named(tag, &row.name, |xml| {
            xml.text(class, &row.class)?;
            row.members.iter().try_for_each(|(characteristic, name)| {
                xml.named("characteristicMapping", characteristic, |xml| xml.text(member, name))
            })
        })
    })
}
