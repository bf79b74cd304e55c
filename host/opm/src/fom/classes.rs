//! Object classes from entity types, interaction classes from event types, and the model mapping.

use foldhash::HashSet;

use super::names::Namer;
use super::types::Types;
use super::{Class, INTERACTION_ROOT, Member, OBJECT_ROOT, ObjectModel};
use crate::Index;
use crate::bom::{Bom, Characteristic, EntityType, EventType, Mapping, Name, Source, Unmapped};
use crate::model::{Cardinality, ThingId};

/// Classes nest in XML, and readers refuse deep nesting.
const MAX_DEPTH: usize = 32;
/// How many attributes a class takes over from each general object that is not its superclass.
const MAX_COPIED: usize = 64;

struct Builder<'i> {
    index: &'i Index<'i>,
    /// By thing.
    names: Vec<Name>,
    types: Types,
    tree: Tree,
}

/// Object classes, and what each declares.
#[derive(Default)]
struct Tree {
    classes: Vec<Class>,
    declared: HashSet<(usize, Name)>,
    /// Most attributes are declared once, and need no search among the superclasses.
    attributes: HashSet<Name>,
}

/// A class and its superclasses, from itself upwards.
pub(super) fn lineage(classes: &[Class], class: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(class), |&it| classes[it].parent)
}

impl Tree {
    /// Gives the newest class an attribute, unless it has or inherits it.
    fn declare(&mut self, member: Member) {
        let class = self.classes.len() - 1;
        let is_known = !self.attributes.insert(member.name.clone());
        if !(is_known
            && lineage(&self.classes, class).any(|it| self.declared.contains(&(it, member.name.clone()))))
        {
            self.declared.insert((class, member.name.clone()));
            self.classes[class].members.push(member);
        }
    }
}

pub fn add_object_model(bom: &mut Bom, index: &Index, generals_first: &[ThingId]) {
    let mut namer = Namer::default();
    let names = index.model.things.iter().map(|thing| namer.name(&thing.name)).collect();
    let mut builder =
        Builder { index, names, types: Types::new(index, generals_first, namer), tree: Tree::default() };

    let (mut entities, mut classes) = (vec![None; generals_first.len()], vec![0; generals_first.len()]);
    for entity in &bom.entity_types {
        if let Some(object) = subject(&entity.sources) {
            entities[object] = Some(entity);
        }
    }
    let objects = generals_first.iter().filter_map(|&object| entities[object]);
    let invented = bom.entity_types.iter().filter(|entity| subject(&entity.sources).is_none());
    for (place, entity) in objects.chain(invented).enumerate() {
        let object = subject(&entity.sources);
        let generals = object
            .into_iter()
            .flat_map(|it| index.generals(it))
            .map(|(relation, it)| (relation, classes[it]));
        builder.add_class(entity, generals, &mut bom.unmapped);
        bom.entity_mappings.push(builder.add_attributes(entity, &bom.entity_mappings));
        object.into_iter().for_each(|object| classes[object] = place);
    }
    let interactions;
    (interactions, bom.event_mappings) =
        bom.event_types.iter().map(|event| builder.interaction(event)).unzip();
    bom.object_model =
        ObjectModel { objects: builder.tree.classes, interactions, data_types: builder.types.defined };
}

/// The thing that a row stands for, unless the mapping made it up.
fn subject(sources: &[Source]) -> Option<ThingId> {
    if let Some(&Source::Thing(thing)) = sources.first() { Some(thing) } else { None }
}

impl Builder<'_> {
    fn class(&mut self, name: &Name, sources: &[Source]) -> Class {
        let legal =
            subject(sources).map_or_else(|| self.types.namer.name(name), |thing| self.names[thing].clone());
        Class { name: legal, semantics: name.clone(), sources: sources.to_vec(), ..Class::default() }
    }

    /// HLA has single inheritance, so the attributes of all general objects but one are copied.
    fn add_class(
        &mut self,
        entity: &EntityType,
        generals: impl Iterator<Item = (usize, usize)>,
        unmapped: &mut Vec<Unmapped>,
    ) {
        let (class, place) = (self.class(&entity.name, &entity.sources), self.tree.classes.len());
        self.tree.classes.push(class);
        for (number, (relation, general)) in generals.enumerate() {
            let (source, classes) = (Source::Relation(relation), &self.tree.classes);
            if number == 0 && lineage(classes, general).count() < MAX_DEPTH {
                self.tree.classes[place].parent = Some(general);
                self.tree.classes[place].sources.push(source);
                continue;
            }
            let members = lineage(classes, general).flat_map(|it| &classes[it].members);
            let members: Vec<_> = members.take(MAX_COPIED + 1).cloned().collect();
            let reason = if members.len() > MAX_COPIED {
                "it gives no superclass in the FOM, and there are too many attributes to copy"
            } else {
                members.into_iter().for_each(|member| self.tree.declare(member));
                self.tree.classes[place].sources.push(source);
                if number == 0 {
                    "the FOM's classes would nest too deeply, so the attributes are copied instead"
                } else {
                    "an HLA class has one superclass, so this one's attributes are copied instead"
                }
            };
            unmapped.push(Unmapped { source, reason });
        }
    }

    /// Fills the newest class. `earlier` holds the mappings of the classes before it.
    fn add_attributes(&mut self, entity: &EntityType, earlier: &[Mapping]) -> Mapping {
        let mut members = Vec::with_capacity(entity.characteristics.len());
        for characteristic in &entity.characteristics {
            let member = self.attribute(characteristic);
            members.push((characteristic.name.clone(), member.name.clone()));
            // All the states share one attribute.
            if characteristic.subject.state.is_none_or(|state| state == 0) {
                self.tree.declare(member);
            }
        }
        let class = &self.tree.classes[earlier.len()];
        let superclass = class.parent.map_or(OBJECT_ROOT, |parent| &earlier[parent].class);
        let class = format!("{superclass}.{}", class.name).into();
        Mapping { name: entity.name.clone(), class, members, sources: entity.sources.clone() }
    }

    fn attribute(&mut self, characteristic: &Characteristic) -> Member {
        let thing = characteristic.subject.thing;
        let mut data_type = self.types.values[thing].clone();
        if characteristic.subject.state.is_some() {
            return Member { name: data_type.clone(), data_type, semantics: "Its present state".into() };
        }
        let relations = &self.index.model.relations;
        let is_many = |it: &Source| matches!(*it, Source::Relation(it) if relations[it].cardinality != Cardinality::ONE);
        if characteristic.sources.iter().any(is_many) {
            data_type = self.types.array_of(&data_type);
        }
        Member { name: self.names[thing].clone(), data_type, semantics: characteristic.name.clone() }
    }

    fn interaction(&mut self, event: &EventType) -> (Class, Mapping) {
        let count = event.roles().iter().map(|role| role.1.len()).sum();
        let (mut class, mut members) = (self.class(&event.name, &event.sources), Vec::with_capacity(count));
        class.members.reserve_exact(count);
        for (role, characteristics) in event.roles() {
            for Characteristic { name: semantics, subject, .. } in characteristics {
                let name = Name::from(format!("{role}{}", self.names[subject.thing]));
                // A source says who sent it, and the others what they have become.
                let data_type =
                    if role == "source" { &self.types.text } else { &self.types.values[subject.thing] };
                members.push((semantics.clone(), name.clone()));
                class.members.push(Member {
                    name,
                    data_type: data_type.clone(),
                    semantics: semantics.clone(),
                });
            }
        }
        let path = format!("{INTERACTION_ROOT}.{}", class.name).into();
        (class, Mapping { name: event.name.clone(), class: path, members, sources: event.sources.clone() })
    }
}
