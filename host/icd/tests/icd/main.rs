//! Interface tables as their users meet them.

mod tables;
mod values;

use flatsat_icd::{Icd, Signal};

const HEADER: &str = "name,terminal,subaddress,direction,word (from 1),bits (lsb 0),type,order,scale,offset,min,max,states,initial";

/// The signal whose cells from `word` on are these.
fn signal(cells: &str) -> Signal {
    let table = format!("{HEADER}\nx,1,1,T,{cells}");
    Icd::parse("t.csv", table.as_bytes()).unwrap().messages()[0].signals[0].clone()
}

fn config() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1750);
    proptest::test_runner::Config { cases: 512, rng_seed, failure_persistence: None, ..Default::default() }
}
