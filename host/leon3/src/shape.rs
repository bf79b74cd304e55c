//! The form of a `leon3` model's table.

use flatsat_bench::{Cases, Parameter, Shape};

use crate::amba::Placing;
use crate::config::{Config, NONE, Region, RegionKind};
use crate::device::KINDS;

/// The keys of `shape`, none of them required, since a usual region or device may supply them.
fn laid_over_usual(shape: Shape) -> Vec<Parameter> {
    shape.keys().iter().map(|key| Parameter::optional(key.name, key.shape.clone())).collect()
}

/// The model's keys, with those of its memory and of each kind of device.
pub fn shape() -> Shape {
    let Shape::Choice(kinds) = Shape::of::<RegionKind>() else { unreachable!("this is an enum") };
    let region = Shape::table(laid_over_usual(Shape::of::<Region>()))
        .with(&["kind"], Shape::Choice([kinds, vec![NONE]].concat()));
    let cases = KINDS.iter().map(|&(kind, _, shape)| (kind, Shape::table(laid_over_usual(shape()))));
    let device = Shape::Cases(Cases {
        name: "device",
        tag: "kind",
        common: laid_over_usual(Shape::of::<Placing>()),
        cases: cases.chain([(NONE, Shape::table([]))]).collect(),
    });
    Shape::of::<Config>()
        .with(&["memory"], Shape::Map(region.into()))
        .with(&["devices"], Shape::Map(device.into()))
}
