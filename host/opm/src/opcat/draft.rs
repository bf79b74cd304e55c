//! What an OPCAT file says, with its elements still joined by ids.

use super::values::{bounds, date, flag, link_kind, number, relation_kind};
use super::xml::{Fault, Tag, Visitor};
use crate::model::{Bounds, LinkKind, Mark, Model, Nature, Origin, RelationKind, State, Thing};

/// The most things, states, links, relations and fan members, and drawn things within others.
const MAX_ELEMENTS: usize = 4_000_000;

#[derive(Default)]
pub struct Draft {
    /// It has its things, and nothing that joins them.
    pub model: Model,
    pub edges: Vec<Edge>,
    /// The drawn things that have others within them.
    pub frames: Vec<Shape>,
    pub groups: Vec<Group>,
    pub has_structure: bool,
    open_shapes: Vec<Shape>,
    elements: usize,
}

/// A link or a relation.
pub struct Edge {
    pub source: u64,
    pub destination: u64,
    pub origin: Origin,
    pub kind: EdgeKind,
}

pub enum EdgeKind {
    Link { kind: LinkKind, path: String, condition: String, reaction: Bounds },
    Relation { kind: RelationKind, sources: String, destinations: String },
}

/// A thing as one diagram draws it.
#[derive(Default)]
pub struct Shape {
    pub id: Option<u64>,
    top: i64,
    /// The top edge and the id of each thing within it.
    pub children: Vec<(i64, u64)>,
}

pub struct Group {
    pub is_exclusive: bool,
    pub members: Vec<u64>,
}

/// The kinds of element with an id. What is read of one goes to the last of its kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Entity {
    Thing,
    State,
    Edge,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Node {
    Root,
    System,
    Structure,
    Section,
    Object,
    Process,
    State,
    Edge,
    Attributes(Entity),
    Name(Entity),
    Description,
    /// Anything in the visual part that only holds other elements.
    Diagram,
    Shape {
        is_child: bool,
    },
    ShapeData,
    Outline,
    Children,
    Group,
    Ignored,
}

impl Visitor for Draft {
    type Node = Node;

    fn open(&mut self, parent: Option<Node>, tag: Tag) -> Result<Node, Fault> {
        let Some(parent) = parent else { return root(tag) };
        Ok(match (parent, tag.name()) {
            (Node::Root, b"OPMSystem") => self.system(tag)?,
            (Node::System, b"LogicalStructure") => {
                self.has_structure = true;
                Node::Structure
            }
            (Node::Structure, _) => Node::Section,
            (Node::Section, b"LogicalObject") => self.object(tag)?,
            (Node::Section, b"LogicalProcess") => self.process(tag)?,
            (Node::Section, b"LogicalRelation") => self.relation(tag)?,
            (Node::Section, b"LogicalLink") => self.link(tag)?,
            (Node::Object, b"LogicalState") => self.state(tag)?,
            (Node::Object | Node::Process, b"EntityAttr") => self.identify(Entity::Thing, tag)?,
            (Node::State, b"EntityAttr") => self.identify(Entity::State, tag)?,
            (Node::Edge, b"EntityAttr") => self.identify(Entity::Edge, tag)?,
            (Node::Object | Node::Process, b"ThingAttr") => {
                self.thing().is_physical = flag(&tag.values(["physical"])?[0])?;
                Node::Ignored
            }
            (Node::Attributes(entity), b"name") => Node::Name(entity),
            (Node::Attributes(Entity::Thing), b"description") => Node::Description,
            (Node::System, b"VisualPart") => Node::Diagram,
            _ => self.drawing(parent, tag)?,
        })
    }

    fn text(&mut self, node: Node, text: &str) {
        match node {
            Node::Name(Entity::Thing) => self.thing().name += text,
            Node::Name(Entity::State) => last(&mut self.thing().states).name += text,
            Node::Description => self.thing().description += text,
            _ => {}
        }
    }

    fn close(&mut self, node: Node) -> Result<(), Fault> {
        let entity = match node {
            Node::Object | Node::Process => Entity::Thing,
            Node::State => Entity::State,
            Node::Edge => Entity::Edge,
            Node::Shape { is_child } => return self.close_shape(is_child),
            Node::Description => {
                let description = &mut self.thing().description;
                let text = description.trim();
                *description =
                    if text.eq_ignore_ascii_case("none") { "" } else { text }.replace("\r\n", "\n");
                return Ok(());
            }
            _ => return Ok(()),
        };
        if self.origin(entity).mark == Mark::Unknown {
            return Err("this element has no `EntityAttr` with its id".into());
        }
        self.count()
    }
}

fn root(tag: Tag) -> Result<Node, Fault> {
    if tag.name() != b"OPX" {
        let name = String::from_utf8_lossy(tag.name());
        return Err(format!("this is no OPCAT model: its root element is `{name}`, not `OPX`").into());
    }
    match &*tag.values(["version"])?[0] {
        "" | "1" | "2" | "3" => Ok(Node::Root),
        version => Err(format!("OPX version `{version}` is unknown: versions 1 to 3 are read").into()),
    }
}

fn last<T>(items: &mut [T]) -> &mut T {
    items.last_mut().expect("an element adds its item before those within it are opened")
}

impl Draft {
    fn thing(&mut self) -> &mut Thing {
        last(&mut self.model.things)
    }

    fn origin(&mut self, entity: Entity) -> &mut Origin {
        match entity {
            Entity::Thing => &mut self.thing().origin,
            Entity::State => &mut last(&mut self.thing().states).origin,
            Entity::Edge => &mut last(&mut self.edges).origin,
        }
    }

    fn count(&mut self) -> Result<(), Fault> {
        self.elements += 1;
        if self.elements > MAX_ELEMENTS {
            return Err(format!("the model has more than {MAX_ELEMENTS} elements").into());
        }
        Ok(())
    }

    fn system(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [name, author, changed, created] =
            tag.values(["name", "author", "lastUpdate", "creationDate"])?;
        (self.model.name, self.model.author) = (name.into(), author.into());
        self.model.date = date(&changed).or_else(|| date(&created));
        Ok(Node::System)
    }

    fn identify(&mut self, entity: Entity, tag: Tag) -> Result<Node, Fault> {
        let [id, environmental] = tag.values(["id", "environmental"])?;
        self.origin(entity).mark = Mark::Id(number("id", &id)?);
        if entity == Entity::Thing {
            self.thing().is_environmental = flag(&environmental)?;
        }
        Ok(Node::Attributes(entity))
    }

    fn object(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [value_type, initial_value] =
            tag.values(["type", "initialValue"])?.map(|it| (!it.trim().is_empty()).then(|| it.trim().into()));
        self.model.things.push(Thing { value_type, initial_value, ..Thing::default() });
        Ok(Node::Object)
    }

    fn process(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [least, most] = tag.values(["minTimeActivation", "maxTimeActivation"])?;
        let duration = bounds(&least, &most)?;
        self.model.things.push(Thing { nature: Nature::Process, duration, ..Thing::default() });
        Ok(Node::Process)
    }

    fn state(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [initial, last, default, least, most] =
            tag.values(["initial", "final", "default", "minTime", "maxTime"])?;
        self.thing().states.push(State {
            is_initial: flag(&initial)?,
            is_final: flag(&last)?,
            is_default: flag(&default)?,
            duration: bounds(&least, &most)?,
            ..State::default()
        });
        Ok(Node::State)
    }

    fn relation(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [source, destination, code, forward, backward, sources, destinations] = tag.values([
            "sourceId",
            "destinationId",
            "relationType",
            "forwardRelationMeaning",
            "backwardRelationMeaning",
            "sourceCardinality",
            "destinationCardinality",
        ])?;
        let kind = relation_kind(&code, &forward, &backward)?;
        let kind = EdgeKind::Relation { kind, sources: sources.into(), destinations: destinations.into() };
        self.edge(&source, &destination, kind)
    }

    fn link(&mut self, tag: Tag) -> Result<Node, Fault> {
        let [source, destination, code, path, condition, least, most] = tag.values([
            "sourceId",
            "destinationId",
            "linkType",
            "path",
            "condition",
            "minReactionTime",
            "maxReactionTime",
        ])?;
        let (kind, reaction) = (link_kind(&code)?, bounds(&least, &most)?);
        let kind = EdgeKind::Link { kind, path: path.into(), condition: condition.into(), reaction };
        self.edge(&source, &destination, kind)
    }

    fn edge(&mut self, source: &str, destination: &str, kind: EdgeKind) -> Result<Node, Fault> {
        let (source, destination) = (number("sourceId", source)?, number("destinationId", destination)?);
        self.edges.push(Edge { source, destination, origin: Origin::default(), kind });
        Ok(Node::Edge)
    }

    fn drawing(&mut self, parent: Node, tag: Tag) -> Result<Node, Fault> {
        match (parent, tag.name()) {
            (Node::Diagram | Node::Children, b"VisualThing") => {
                self.open_shapes.push(Shape::default());
                return Ok(Node::Shape { is_child: parent == Node::Children });
            }
            (Node::Diagram, b"OrXorGroup") => {
                let is_exclusive = match &*tag.values(["type"])?[0] {
                    "0" => false,
                    "1" => true,
                    other => return Err(format!("a fan's type is 0 (OR) or 1 (XOR), not `{other}`").into()),
                };
                self.count()?;
                self.groups.push(Group { is_exclusive, members: Vec::new() });
                return Ok(Node::Group);
            }
            (Node::Diagram, _) => return Ok(Node::Diagram),
            (Node::Shape { .. }, b"ThingData") => return Ok(Node::ShapeData),
            (Node::Shape { .. }, b"ChildrenContainer") => return Ok(Node::Children),
            (Node::ShapeData, b"VisualObject" | b"VisualProcess") => return Ok(Node::Outline),
            (Node::Outline, b"InstanceAttr") => {
                last(&mut self.open_shapes).id = Some(number("entityId", &tag.values(["entityId"])?[0])?);
            }
            (Node::Outline, b"ConnectionEdgeAttr") => {
                last(&mut self.open_shapes).top = number("y", &tag.values(["y"])?[0])?;
            }
            (Node::Group, b"Member") => {
                self.count()?;
                last(&mut self.groups).members.push(number("memberId", &tag.values(["memberId"])?[0])?);
            }
            _ => {}
        }
        Ok(Node::Ignored)
    }

    fn close_shape(&mut self, is_child: bool) -> Result<(), Fault> {
        let shape = self.open_shapes.pop().unwrap_or_default();
        let id = shape.id.ok_or("this drawn thing has no `InstanceAttr` with its id")?;
        if is_child {
            self.count()?;
            last(&mut self.open_shapes).children.push((shape.top, id));
        }
        if !shape.children.is_empty() {
            self.frames.push(shape);
        }
        Ok(())
    }
}
