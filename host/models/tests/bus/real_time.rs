//! Buses with a board that owns a wire; here, the loopback HAL's.

use flatsat_core::mil1553::{BusId, Command, Errors};
use flatsat_kernel::Ending;

use crate::refusals::assert_bench_refused;
use crate::run::{Run, Traffic, run};

/// `unit` (1) is real, `gyro` (2) is on the board, and `sun` (3) on the server.
fn bench(controller: &str) -> String {
    let terminal = |name, address, place| {
        format!(
            r#"[models.{name}]
            kind = "mil1553.terminal"
            address = {address}
            {place}
            subaddresses = [
                {{ number = 1, direction = "receive" }},
                {{ number = 2, direction = "transmit", data = [{address}, 7] }},
            ]
            "#
        )
    };
    let terminals =
        [terminal("unit", 1, "real = true"), terminal("gyro", 2, "at = \"IO1\""), terminal("sun", 3, "")];
    format!(
        r#"[bench]
        duration = "100ms"
        [record]
        fields = ["b*"]
        [models.io]
        kind = "board"
        at = "IO1"
        mode = "real-time"
        latency = "12ms"
        {}
        [models.bc]
        kind = "mil1553.controller"
        minor_frame = "10ms"
        {controller}"#,
        terminals.concat()
    )
}

const TRAFFIC: &str = r#"messages = [
    { name = "unit", from = { terminal = 1, subaddress = 2 }, words = 2 },
    { name = "sun", from = { terminal = 3, subaddress = 2 }, words = 2 },
    { name = "gyro", from = { terminal = 2, subaddress = 2 }, words = 2 },
    { name = "all", to = { terminal = 31, subaddress = 1 }, data = [9] },
    { name = "across", from = { terminal = 1, subaddress = 2 }, to = { terminal = 2, subaddress = 1 }, words = 2 },
    { name = "sync", terminal = 1, mode = 17, data = [5] },
]
"#;

fn all_simulated(bench: &str) -> String {
    let board = &bench[bench.find("[models.io]").unwrap()..bench.find("[models.unit]").unwrap()];
    bench.replace(board, "").replace("real = true", "")
}

fn words(run: &Run) -> Vec<&[u16]> {
    run.outputs.traffic.iter().map(|message| &message.words[..]).collect()
}

fn to(run: &Run, address: u8) -> impl Iterator<Item = &Traffic> {
    run.outputs.traffic.iter().filter(move |message| Command(message.words[0]).address() == address)
}

#[test]
fn one_recording_holds_the_wire_and_the_simulated_traffic_in_order() {
    let (mixed, simulated) = (run(&bench(TRAFFIC)), run(&all_simulated(&bench(TRAFFIC))));
    assert_eq!((&mixed.ending, words(&mixed)), (&Ending::Duration, words(&simulated)));
    assert_eq!(["messages", "errors", "overruns"].map(|name| mixed.int(&format!("bus.{name}"))), [60, 0, 0]);
    // A slot on the wire allows for a response time of 12 µs.
    for (index, message) in (0..).zip(&mixed.outputs.traffic) {
        let planned = index / 6 * 10_000 + [0, 92, 178, 270, 312, 454][index as usize % 6];
        assert!(message.start_us.abs_diff(planned) <= 1, "{message:?} was planned for {planned}");
    }
    assert_eq!(["bc.unit", "bc.gyro", "bc.sun"].map(|path| mixed.words(path)), [[1, 7], [2, 7], [3, 7]]);
    assert_eq!(["unit.rx1", "sun.rx1", "gyro.rx1"].map(|path| mixed.words(path)), [&[9][..], &[9], &[1, 7]]);
    assert_eq!((mixed.int("unit.mode_data"), mixed.int("gyro.mode_code")), (5, -1));
}

#[test]
fn an_outcome_reaches_the_controller_after_the_latency() {
    let run = run(&bench(TRAFFIC));
    let times = |path: &str| -> Vec<u64> {
        let writes =
            run.outputs.values.iter().filter(|(_, column, value)| column == path && value != "Int(0)");
        writes.map(|(time, ..)| time.as_nanos() / 1_000).take(2).collect()
    };
    assert_eq!(
        (times("bc.unit.successes"), times("bc.sun.successes")),
        (vec![12_000, 22_000], vec![176, 10_176])
    );
}

#[test]
fn an_outcome_that_is_late_is_an_overrun_of_the_board() {
    // Each try waits for a terminal that takes a millisecond, so the wire falls behind the plan.
    let slow = r#"{ from = { terminal = 1, subaddress = 2 }, words = 32 },"#.repeat(5);
    let text = bench(&format!("retries = [\"same\", \"same\"]\nmessages = [{slow}]"));
    let run =
        run(&text.replace("real = true", "real = true\nresponse_time = \"1ms\"").replace("100ms", "40ms"));
    assert_eq!(
        (&run.ending, run.logged("the board io has overrun its latency of 12ms")),
        (&Ending::Duration, 1)
    );
    assert!(run.int("bus.overruns") > 1);
}

#[test]
fn a_unit_that_does_not_answer_shows_as_time_outs() {
    let deaf = bench(
        r#"retries = ["other"]
        messages = [{ terminal = 1, mode = "reset", offset = "1ms" }, { name = "poll", terminal = 1, mode = 2, offset = "2ms" }]"#,
    );
    let run = run(&deaf.replace("real = true", "real = true\nreset_time = \"5ms\""));
    let failed: Vec<_> = to(&run, 1).filter(|message| message.errors.contains(Errors::TIMEOUT)).collect();
    assert_eq!((failed.len(), failed[0].bus, failed[1].bus), (20, BusId::A, BusId::B));
    assert_eq!(
        ["bc.poll.failures", "bus.failures", "bus.retries", "bus.errors"].map(|path| run.int(path)),
        [9, 9, 9, 20]
    );
    assert_eq!(run.logged("messages.1 failed on try 2 (timeout)"), 1);
}

#[test]
fn a_write_reaches_a_terminal_on_the_board_within_a_tick_or_so() {
    let run =
        run(&bench(&format!("{TRAFFIC}[[timeline]]\nat = \"45ms\"\nwrite = \"gyro.tx2\"\nvalue = [8, 8]")));
    let sent: Vec<_> =
        to(&run, 2).filter(|message| message.words.len() == 4).map(|message| message.words[2]).collect();
    assert_eq!(sent, [2, 2, 2, 2, 2, 8, 8, 8, 8, 8]);
}

#[test]
fn a_real_controller_is_answered_by_the_terminals_on_its_wire() {
    let text = bench(&format!("real = true\n{TRAFFIC}"));
    assert_bench_refused(&text, "models.sun.at", "the real controller bc reaches only the wire");
    let run = run(&text.replace("[models.sun]", "[models.sun]\nreal = true"));
    assert_eq!(words(&run), words(&crate::run::run(&all_simulated(&text))));
    assert_eq!(["bc.gyro", "gyro.rx1"].map(|path| run.words(path)), [[2, 7], [1, 7]]);
}

#[test]
fn a_fault_off_the_wire_strikes_as_usual() {
    let run =
        run(&bench(&format!("{TRAFFIC}[buses.main]\nfaults = [{{ kind = \"no_response\", terminal = 3 }}]")));
    assert_eq!(["main.errors", "bc.sun.failures", "bc.unit.failures"].map(|path| run.int(path)), [10, 10, 0]);
}

#[test]
fn a_fault_on_the_loopback_wire_strikes_in_the_time_given() {
    let fault = r#"{ kind = "parity", word = 2, terminal = 2, direction = "transmit", from = "25ms", until = "45ms" }"#;
    let run = run(&bench(&format!("{TRAFFIC}[buses.main]\nfaults = [{fault}]")));
    let struck = run.outputs.traffic.iter().filter(|message| message.errors.any());
    assert_eq!(struck.map(|message| message.start_us / 1_000).collect::<Vec<_>>(), [30, 40]);
    assert_eq!((run.int("bc.gyro.failures"), run.logged("struck no message")), (2, 0));
    assert_eq!(run.logged("an HI-6138 refuses this bench"), 1);
}

#[test]
fn what_the_board_cannot_do_is_refused() {
    let transfer = |from, to| {
        bench(&format!(
            "messages = [{{ from = {{ terminal = {from}, subaddress = 2 }}, to = {{ terminal = {to}, subaddress = 1 }}, words = 1 }}]"
        ))
    };
    for (from, to) in [(1, 3), (3, 2), (1, 31), (3, 31)] {
        assert_bench_refused(&transfer(from, to), "models.bc.messages.0", "terminal 3 is not on it");
    }
    let usual = bench(TRAFFIC);
    let many: String =
        (3..30).map(|number| format!("{{ number = {number}, direction = \"receive\" }},")).collect();
    let more: String = (4..20)
        .map(|n| format!("[models.x{n}]\nkind = \"mil1553.terminal\"\naddress = {n}\nat = \"IO1\"\n"))
        .collect();
    let second = "[models.other]\nkind = \"board\"\nmode = \"real-time\"\nat = \"IO2\"";
    for (text, key, cause) in [
        (
            all_simulated(&usual).replace("[models.unit]", "[models.unit]\nreal = true"),
            "models.unit.real",
            "needs a board",
        ),
        (
            bench(&format!("retries = [\"same\", \"same\", \"same\"]\n{TRAFFIC}")),
            "models.bc.messages.0",
            "makes at most 2",
        ),
        (
            usual.replace("subaddresses = [", &format!("subaddresses = [{many}")),
            "models.gyro.subaddresses",
            "need 29 buffers",
        ),
        (
            usual.replace("[models.gyro]", "[models.gyro]\nreset_time = \"1ms\""),
            "models.gyro.at",
            "does not offer a terminal's reset",
        ),
        (format!("{usual}{more}"), ".at", "no room for another terminal"),
        (format!("{usual}{second}"), "models.other.mode", "io already owns"),
    ] {
        assert_bench_refused(&text, key, cause);
    }
}
