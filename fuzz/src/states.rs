//! Stored states, past the file's checksum. An input's first byte picks a piece of one of the demos'
//! states, and the rest takes its place. So mutations are not spent on names that must match.

use std::cell::RefCell;

use flatsat_bench::Source;
use flatsat_kernel::{Kernel, Snapshot, Time, Value, pack, unpack};

use crate::{Seeds, benches, in_checkout};

/// With the millisecond at which each is stored.
const BENCHES: [(&str, u64); 7] = [
    ("host/cli/demos/aocs/bench.toml", 101),
    ("host/cli/demos/fdir/campaign.toml", 41),
    ("host/cli/demos/lunar/campaign.toml", 3_600_000),
    ("host/cli/demos/mci/campaign.toml", 12_000),
    ("host/cli/demos/signals/bench.toml", 50),
    ("host/cli/demos/walk/campaign.toml", 3000),
    ("fuzz/leon3.toml", 300),
];

/// A packed [`Snapshot`] begins with these: the clock and the events, the fields, and the models.
type Start =
    ((Time, u64, Vec<(u32, u32, Time, Time)>), Vec<(String, Value, bool)>, Vec<(String, String, Value)>);

#[derive(Clone)]
struct Piece {
    bytes: Vec<u8>,
    /// The model's name and kind, if it is a model's own state.
    model: Option<(String, String)>,
}

struct Stored {
    /// Kept from one input to the next, unless it has failed.
    kernel: Option<Kernel>,
    pieces: Vec<Piece>,
}

thread_local! {
    static STORED: RefCell<Vec<Stored>> = RefCell::new(BENCHES.map(store).into());
}

fn start(path: &str) -> Kernel {
    let source = Source::read(&in_checkout(path)).unwrap();
    let mut kernel = benches::build(source, &flatsat_models::registry()).unwrap();
    kernel.initialise().unwrap();
    kernel
}

fn store((path, millis): (&str, u64)) -> Stored {
    let mut kernel = start(path);
    kernel.run_until(Time::from_millis(millis)).unwrap();
    let whole = pack(&kernel.store().unwrap()).unwrap();
    let start: Start = unpack(&whole).unwrap();
    let plain = |bytes| Piece { bytes, model: None };
    let rest = plain(whole[pack(&start).unwrap().len()..].to_vec());
    let (events, fields, models) = start;
    let mut pieces =
        [pack(&events), pack(&(fields, models.len()))].map(|bytes| plain(bytes.unwrap())).to_vec();
    pieces.extend(models.into_iter().map(|(name, kind, state)| match state {
        Value::Bytes(bytes) => Piece { bytes, model: Some((name, kind)) },
        other => panic!("{name} stored {other:?}"),
    }));
    pieces.push(rest);
    assert_eq!(assemble(&pieces), whole);
    Stored { kernel: Some(kernel), pieces }
}

fn assemble(pieces: &[Piece]) -> Vec<u8> {
    let packed = |Piece { bytes, model }: &Piece| match model {
        Some(model) => pack(&(model, Value::Bytes(bytes.clone()))).unwrap(),
        None => bytes.clone(),
    };
    pieces.iter().map(packed).collect::<Vec<_>>().concat()
}

/// The bench and the place of every piece.
fn places(all: &[Stored]) -> impl Iterator<Item = (usize, usize)> {
    all.iter()
        .enumerate()
        .flat_map(|(bench, stored)| (0..stored.pieces.len()).map(move |place| (bench, place)))
}

pub fn run(input: &[u8]) {
    let Some((&choice, bytes)) = input.split_first() else { return };
    STORED.with_borrow_mut(|all| {
        let Some((bench, place)) = places(all).nth(choice.into()) else { return };
        let mut pieces = all[bench].pieces.clone();
        pieces[place].bytes = bytes.to_vec();
        let Ok(snapshot) = unpack::<Snapshot>(&assemble(&pieces)) else { return };
        let mut kernel = all[bench].kernel.take().unwrap_or_else(|| start(BENCHES[bench].0));
        if kernel.restore(&snapshot).is_ok() && benches::run_briefly(&mut kernel) {
            _ = kernel.store();
        }
        all[bench].kernel = kernel.failure().is_none().then_some(kernel);
    });
}

pub fn seeds() -> Seeds {
    STORED.with_borrow(|all| {
        let seed = |(choice, (bench, place)): (u8, (usize, usize))| {
            [&[choice], &all[bench].pieces[place].bytes[..]].concat()
        };
        (0..=u8::MAX).zip(places(all)).map(seed).collect()
    })
}
