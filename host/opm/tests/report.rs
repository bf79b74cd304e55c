//! Diagrams of random models.

use flatsat_opm::bom::Bom;
use flatsat_opm::{Index, report};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PROCESSES: usize = 7;

fn sentence((process, object, form, from, to): (usize, u8, u8, u8, u8)) -> String {
    match form {
        0 => format!("Step{process} consumes Part{object}.\n"),
        1 => format!("Step{process} yields Part{object}.\n"),
        2 => format!("Part{object} handles Step{process}.\n"),
        3 => format!("Step{process} invokes Step{object}.\n"),
        4 => format!("Whole affects Part{object}.\n"),
        _ => format!("Step{process} changes Part{} from s{from} to s{to}.\n", object % 2),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn subprocesses_keep_their_order_and_pages_repeat(
        links in prop::collection::vec((0..PROCESSES, 0..9u8, 0..8u8, 0..5u8, 0..5u8), 0..30),
    ) {
        let steps: Vec<_> = (0..PROCESSES).map(|step| format!("Step{step}")).collect();
        let zoom = format!("Whole zooms into {}, and {}, in that sequence.", steps[..6].join(", "), steps[6]);
        let text = links.into_iter().map(sentence).collect::<String>() + &zoom;
        let model = flatsat_opm::read("random.opl", text.as_bytes()).unwrap();
        let index = Index::new(&model);
        let bom = Bom::of(&index);
        let page = report::html(&index, &bom, &[]);
        prop_assert!(page == report::html(&index, &bom, &[]));

        let diagram = page.split_once("aria-label=\"Whole in-zoomed\"").unwrap().1;
        let height_of = |step: &String| {
            let before = diagram.split_once(&format!("\">{step}</text>")).unwrap().0;
            before.rsplit_once('"').unwrap().1.parse::<i32>().unwrap()
        };
        prop_assert!(steps.iter().map(height_of).is_sorted_by(|a, b| a + 40 < *b));
    }
}
