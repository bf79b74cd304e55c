//! A terminal on a lock-step board changes nothing that a run puts out.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::run::{Run, run};

fn board(node: &str) -> String {
    format!("[models.board_{node}]\nkind = \"board\"\nat = \"{node}\"\n")
}

fn assert_same(plain: &Run, boarded: &Run) {
    assert_eq!(plain.ending, boarded.ending);
    assert_eq!(plain.outputs.traffic, boarded.outputs.traffic);
    assert_eq!(plain.outputs.values, boarded.outputs.values);
    assert_eq!(plain.outputs.log, boarded.outputs.log);
    assert!(plain.outputs.files == boarded.outputs.files);
}

fn terminal(address: usize, node: &str) -> String {
    format!(
        r#"[models.rt{address}]
        kind = "mil1553.terminal"
        address = {address}
        at = "{node}"
        reset_time = "300us"
        self_test_time = "500us"
        response_time = "{}us"
        illegal_modes = [19]
        subaddresses = [
            {{ number = 1, direction = "receive" }},
            {{ number = 2, direction = "transmit", data = [{address}, 2, 3] }},
            {{ number = 3, direction = "transmit", queue = 200 }},
            {{ number = 4, direction = "wrap_around", words = 8 }},
        ]
        "#,
        3 * address + 1
    )
}

fn message() -> impl Strategy<Value = String> {
    let end = |terminal| {
        (terminal, 1..=5u8).prop_map(|(t, s): (u8, u8)| format!("{{ terminal = {t}, subaddress = {s} }}"))
    };
    let (source, target) = (|| end(select(&[1, 2, 3, 4][..])), || end(select(&[1, 2, 3, 4, 31][..])));
    prop_oneof![
        (source(), 1..=32).prop_map(|(from, words)| format!("from = {from}, words = {words}")),
        (target(), vec(any::<u16>(), 1..10)).prop_map(|(to, data)| format!("to = {to}, data = {data:?}")),
        (1..=3u8, 1..=2u8, 2..=4u8, any::<bool>(), 1..9).prop_map(|(from, step, subaddress, to_all, words)| {
            let to = if to_all { 31 } else { (from + step - 1) % 3 + 1 };
            format!("from = {{ terminal = {from}, subaddress = {subaddress} }}, to = {{ terminal = {to}, subaddress = 4 }}, words = {words}")
        }),
        (select(&[1, 2, 3, 31][..]), 0..22).prop_map(|(terminal, mode)| format!("terminal = {terminal}, mode = {mode}")),
        (0x0800..0x2000).prop_map(|bits| format!("command = {bits}")),
    ]
}

fn fault() -> impl Strategy<Value = String> {
    let kind = prop_oneof![
        (select(&["parity", "sync", "manchester"][..]), 0..6)
            .prop_map(|(kind, word)| format!("{kind:?}, word = {word}")),
        (0..6, 1..=u16::MAX).prop_map(|(word, mask)| format!("\"corrupt\", word = {word}, mask = {mask}")),
        (0..6, select(&[-3, 2][..]))
            .prop_map(|(word, by)| format!("\"bit_count\", word = {word}, by = {by}")),
        (1..6, 4..60).prop_map(|(word, us)| format!("\"gap\", word = {word}, delay = \"{us}us\"")),
        select(&[-2, -1, 1, 32][..]).prop_map(|by| format!("\"word_count\", by = {by}")),
        (4..90).prop_map(|us| format!("\"late_response\", delay = \"{us}us\"")),
        (1..4).prop_map(|address| format!("\"wrong_address\", address = {address}")),
        select(&["no_response", "babble", "dead_bus"][..]).prop_map(|kind| format!("{kind:?}")),
    ];
    let aim = select(&["", ", terminal = 1", ", terminal = 2", ", channel = \"A\""][..]);
    (kind, aim, 1..5).prop_map(|(kind, aim, every)| format!("kind = {kind}, every = {every}{aim}"))
}

fn stimulus() -> impl Strategy<Value = String> {
    let write = prop_oneof![
        (1..=3, select(&["tx2", "tx3", "wrap4"][..]), vec(any::<u16>(), 1..8))
            .prop_map(|(rt, field, words)| (format!("rt{rt}.{field}"), format!("{words:?}"))),
        (select(&["rt1.busy", "rt2.service_request", "rt2.terminal_flag", "main.a_cut"][..]), any::<bool>())
            .prop_map(|(field, value)| (field.to_owned(), value.to_string())),
        any::<u16>().prop_map(|value| ("rt1.vector".to_owned(), value.to_string())),
    ];
    (select(&["at", "every"][..]), 300..30_000, write).prop_map(|(when, us, (path, value))| {
        format!("[[timeline]]\n{when} = \"{us}us\"\nwrite = \"{path}\"\nvalue = {value}\n")
    })
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1553), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_traffic_and_faults(
        messages in vec(message(), 1..12),
        faults in vec(fault(), 0..4),
        timeline in vec(stimulus(), 0..8),
        nodes in select(&[["A", "C", "C"], ["A", "A", "C"], ["B", "C", "A"], ["A", "B", "A"]][..]),
    ) {
        let tables = |rows: Vec<String>| rows.iter().map(|row| format!("{{ {row} }},\n")).collect::<String>();
        let terminals: String = (1..).zip(nodes).map(|(address, node)| terminal(address, node)).collect();
        let bench = format!(
            r#"[bench]
            duration = "50ms"
            [record]
            fields = ["rt*", "main.*"]
            [buses.main]
            faults = [{}]
            [models.bc]
            kind = "mil1553.controller"
            minor_frame = "9ms"
            retries = ["same", "other"]
            messages = [{}]
            {terminals}{}"#,
            tables(faults), tables(messages), timeline.concat()
        );
        let plain = run(&bench);
        prop_assert!(plain.outputs.traffic.len() >= 5);
        assert_same(&plain, &run(&format!("{bench}{}{}", board("A"), board("B"))));
    }
}

#[test]
fn the_camera_sends_the_same_pictures_through_queues_deeper_than_the_board() {
    let folder = tempfile::tempdir().unwrap();
    let picture = image::RgbImage::from_fn(40, 30, |x, y| image::Rgb([x as u8, y as u8, (x * y) as u8]));
    picture.save(folder.path().join("p.png")).unwrap();
    let bench = r#"[models.fetcher]
        kind = "camera.fetcher"
        [models.payload]
        kind = "camera.payload"
        at = "A"
        images = { earth = "p.png", moon = "p.png", mars = "p.png" }
        [buses.main]
        faults = [{ kind = "parity", word = 5, every = 17 }]
        "#;
    let [plain, boarded] = [String::new(), board("A")]
        .map(|board| crate::run::run_in(&format!("{bench}{board}"), folder.path()));
    assert_eq!(plain.outputs.files.len(), 3);
    assert_same(&plain, &boarded);
}

#[test]
fn a_queue_that_overflows_on_a_board_fails_the_run() {
    let timeline = "[[timeline]]\nevery = \"1ms\"\nwrite = \"rt1.tx3\"\nvalue = [1]";
    let run = run(&format!("[bench]\nduration = \"300ms\"\n{}{}{timeline}", terminal(1, "A"), board("A")));
    assert!(run.failure().contains("subaddress 3 is full"), "{}", run.failure());
}
