//! `mil1553.controller` and `mil1553.terminal`.

use flatsat_core::mil1553::{BusId, Command, split};
use flatsat_kernel::Ending;

use crate::run::{Run, run, run_for};

const POLL: &str = r#"messages = [{ name = "poll", from = { terminal = 1, subaddress = 2 }, words = 2 }]"#;

fn words_at(run: &Run, index: usize) -> Vec<u16> {
    run.outputs.traffic.iter().map(|message| message.words[index]).collect()
}

#[test]
fn every_format_can_be_written_in_a_bench_file() {
    let run = run_for(
        "5ms",
        r#"minor_frame = "5ms"
        messages = [
            { to = { terminal = 1, subaddress = 30 }, data = [1, 2] },
            { name = "back", from = { terminal = 1, subaddress = 30 }, words = 2 },
            { name = "across", from = { terminal = 1, subaddress = 2 }, to = { terminal = 2, subaddress = 1 }, words = 2 },
            { terminal = 1, mode = "synchronize" },
            { name = "vector", terminal = 1, mode = 16 },
            { terminal = 1, mode = "synchronize_with_data", data = [5] },
            { to = { terminal = 31, subaddress = 30 }, data = [3] },
            { from = { terminal = 2, subaddress = 2 }, to = { terminal = 31, subaddress = 1 }, words = 1 },
            { terminal = 31, mode = "synchronize" },
            { terminal = 31, mode = 17, data = [6] },
        ]"#,
    );
    let format = |(index, words): (usize, &[u16])| {
        split(words, index % 5 == 2, false).unwrap().format().unwrap() as usize
    };
    assert!(run.outputs.traffic.iter().map(|message| &message.words[..]).enumerate().map(format).eq(1..=10));
    assert_eq!((run.int("bus.messages"), run.int("bus.errors")), (10, 0));
    assert_eq!(["bc.back", "bc.across", "two.rx1"].map(|path| run.words(path)), [[1, 2], [11, 12], [11, 12]]);
    assert_eq!(["bc.vector", "one.wrap30", "one.rx1"].map(|path| run.words(path)), [[0x7EC7], [3], [21]]);
    assert_eq!(
        ["two.mode_code", "two.mode_data", "bc.across.status"].map(|path| run.int(path)),
        [17, 6, 0x1000]
    );
}

#[test]
fn frames_phase_offset_and_gap_set_the_times() {
    let run = run_for(
        "4ms",
        r#"minor_frame = "1ms"
        minor_frames = 2
        phase = "100us"
        gap = "10us"
        messages = [
            { terminal = 1, mode = 2 },
            { terminal = 2, mode = 2, frames = [1] },
            { command = 0x0C02, frames = [0], offset = "500us" },
        ]"#,
    );
    let starts: Vec<_> = run.outputs.traffic.iter().map(|message| message.start_us).collect();
    assert_eq!(starts, [100, 600, 1_100, 1_152, 2_100, 2_600, 3_100, 3_152]);
}

#[test]
fn a_counter_travels_over_the_bus_both_ways() {
    let run = run_for(
        "10ms",
        r#"minor_frame = "1ms"
        messages = [
            { name = "up", to = { terminal = 1, subaddress = 1 }, word_names = ["count"] },
            { name = "down", from = { terminal = 1, subaddress = 2 }, word_names = ["count", "rest"] },
        ]
        [models.tick]
        kind = "signal.counter"
        period = "1ms"
        [[connections]]
        from = "tick.count"
        to = "bc.up.count"
        [[connections]]
        from = "one.rx1.first"
        to = "one.tx2.first""#,
    );
    assert_eq!(
        ["bc.down.count", "bc.down.rest", "bc.down.successes"].map(|path| run.int(path)),
        [10, 12, 10]
    );
    assert_eq!(run.words("one.tx2"), [10, 12]);
}

#[test]
fn data_is_latched_when_the_command_word_ends() {
    let write = |at, value| format!("[[timeline]]\nat = \"{at}\"\nwrite = \"one.tx2\"\nvalue = [{value}]\n");
    let run = run_for(
        "2ms",
        &format!("minor_frame = \"1ms\"\n{POLL}\n{}{}", write("20us", 1), write("20001ns", 2)),
    );
    assert_eq!(words_at(&run, 2), [1, 2]);
    assert_eq!(run.int("one.tx2.first"), 2);
}

#[test]
fn status_bits_follow_their_fields() {
    let run = run_for(
        "3ms",
        &format!(
            r#"minor_frame = "1ms"
            fail_on = ["busy"]
            {POLL}
            [[timeline]]
            at = "1ms"
            write = "one.service_request"
            value = true
            [[timeline]]
            at = "2ms"
            write = "one.busy"
            value = true"#
        ),
    );
    assert_eq!(words_at(&run, 1), [0x0800, 0x0900, 0x0908]);
    assert_eq!((run.int("bc.poll.failures"), run.words("bc.poll")), (1, &[11, 12][..]));
}

#[test]
fn aperiodic_messages_go_in_spare_time_with_the_data_of_their_call() {
    let run = run_for(
        "2ms",
        r#"minor_frame = "1ms"
        messages = [{ terminal = 2, mode = 2 }, { name = "set", aperiodic = true, to = { terminal = 1, subaddress = 1 }, data = [1] }]
        [[timeline]]
        at = "10us"
        call = "bc.set.send"
        [[timeline]]
        at = "11us"
        write = "bc.set"
        value = [2]
        [[timeline]]
        at = "500us"
        call = "bc.set.send"
        [[timeline]]
        at = "990us"
        call = "bc.set.send""#,
    );
    let sent = run.outputs.traffic.iter().filter(|message| Command(message.words[0]).address() == 1);
    assert_eq!(sent.map(|m| (m.start_us, m.words[1])).collect::<Vec<_>>(), [(46, 1), (500, 2), (1_046, 2)]);
}

#[test]
fn a_controller_without_frames_sends_on_call() {
    let run = run_for(
        "3s",
        r#"messages = [{ name = "ask", aperiodic = true, terminal = 1, mode = "transmit_vector" }]
        [[timeline]]
        at = "7ms"
        call = "bc.ask.send"
        [[timeline]]
        at = "7030us"
        call = "bc.ask.send""#,
    );
    assert_eq!(
        run.outputs.traffic.iter().map(|message| message.start_us).collect::<Vec<_>>(),
        [7_000, 7_066]
    );
    assert_eq!(run.ending, Ending::Duration);
}

#[test]
fn a_message_can_be_switched_off() {
    let timeline = "[[timeline]]\nat = \"2ms\"\nwrite = \"bc.poll.enabled\"\nvalue = false";
    assert_eq!(run_for("9ms", &format!("minor_frame = \"1ms\"\n{POLL}\n{timeline}")).int("bus.messages"), 2);
}

#[test]
fn a_cut_bus_causes_one_switch_over() {
    let timeline = "[[timeline]]\nat = \"2ms\"\nwrite = \"bus.a_cut\"\nvalue = true";
    let run = run_for(
        "4ms",
        &format!("minor_frame = \"1ms\"\nretries = [\"same\", \"other\"]\n{POLL}\n{timeline}"),
    );
    let buses: Vec<_> = run.outputs.traffic.iter().map(|message| message.bus == BusId::B).collect();
    assert_eq!(buses, [false, false, false, false, true, true]);
    let counts =
        ["errors", "retries", "switch_overs", "failures"].map(|name| run.int(&format!("bus.{name}")));
    assert_eq!(counts, [2, 2, 1, 0]);
}

#[test]
fn failures_and_overruns_are_counted_and_logged_once() {
    let run = run_for(
        "1ms",
        "minor_frame = \"100us\"\nretries = [\"same\", \"same\"]\nmessages = [{ terminal = 9, mode = 2 }]",
    );
    assert!(run.int("bus.failures") > 1 && run.int("bus.overruns") > 1);
    assert_eq!((run.logged("messages.0 failed on try 3 (timeout)"), run.logged("bc has overrun")), (1, 1));
}

#[test]
fn a_queue_counts_underruns_and_aborts_the_run_when_it_overflows() {
    let bench = |every| {
        format!(
            r#"minor_frame = "1ms"
            messages = [{{ from = {{ terminal = 1, subaddress = 3 }}, words = 1 }}]
            [[timeline]]
            every = "{every}"
            write = "one.tx3"
            value = [9]"#
        )
    };
    let starved = run_for("4ms", &bench("2ms"));
    assert_eq!((words_at(&starved, 2), starved.int("bus.underruns")), (vec![9, 0, 9, 0], 2));
    assert_eq!(starved.logged("found a queue empty"), 1);
    assert_eq!(
        run_for("4ms", &bench("100us")).failure(),
        "model bus: one: the queue of subaddress 3 is full, with 2 messages"
    );
}

#[test]
fn too_many_words_in_a_field_abort_the_run() {
    let run = run_for("1ms", "[[timeline]]\nat = \"0s\"\nwrite = \"one.tx3\"\nvalue = [1, 2]");
    assert_eq!(run.failure(), "model one: tx3 holds at most 1 words, but was given 2");
}

#[test]
fn writes_to_a_terminal_that_is_never_addressed_do_not_pile_up() {
    let value = format!("{:?}", [7; 32]);
    let timeline = format!("[[timeline]]\nevery = \"100us\"\nwrite = \"two.tx2\"\nvalue = {value}");
    // 21 million words in all, more than an outbox holds.
    assert_eq!(
        run_for("60s", &format!("minor_frame = \"100ms\"\n{POLL}\n{timeline}")).ending,
        Ending::Duration
    );
}

#[test]
fn two_buses_keep_their_traffic_apart() {
    let side = |name: &str, word| {
        format!(
            r#"[buses.{name}]
            [models.{name}_rt]
            kind = "mil1553.terminal"
            bus = "{name}"
            address = 1
            subaddresses = [{{ number = 2, direction = "transmit", data = [{word}] }}]
            [models.{name}_bc]
            kind = "mil1553.controller"
            bus = "{name}"
            minor_frame = "1ms"
            {POLL}
            "#
        )
    };
    let run = run(&format!("[bench]\nduration = \"1ms\"\n{}{}", side("left", 5), side("right", 6)));
    assert_eq!([run.words("left_bc.poll"), run.words("right_bc.poll")], [[5, 0], [6, 0]]);
}

#[test]
fn a_message_that_the_terminal_refuses_is_a_failure() {
    let failures = |settings: &str, busy| {
        let run = run_for(
            "1ms",
            &format!(
                r#"minor_frame = "1ms"
                {settings}
                messages = [
                    {{ name = "illegal", from = {{ terminal = 1, subaddress = 9 }}, words = 1 }},
                    {{ name = "status", terminal = 1, mode = 2 }},
                    {{ name = "last", terminal = 1, mode = 18 }},
                    {{ name = "poll", from = {{ terminal = 1, subaddress = 2 }}, words = 1 }},
                    {{ name = "sync", terminal = 1, mode = "synchronize" }},
                ]
                [[timeline]]
                at = "0s"
                write = "one.busy"
                value = {busy}"#
            ),
        );
        let counts =
            ["illegal", "status", "last", "poll", "sync"].map(|m| run.int(&format!("bc.{m}.failures")));
        (counts, run.logged("messages.0 failed on try 1 (message_error from terminal 1"))
    };
    assert_eq!(failures("", false), ([1, 0, 0, 0, 0], 1));
    assert_eq!(failures("", true), ([1, 0, 0, 1, 0], 1));
    assert_eq!(failures("fail_on = []", true), ([0; 5], 0));
}

#[test]
fn a_queue_that_overflows_unread_fails_the_run_at_its_end() {
    let run = run_for("5ms", "[[timeline]]\nevery = \"1ms\"\nwrite = \"one.tx3\"\nvalue = [1]");
    assert_eq!(run.failure(), "model bus: one: the queue of subaddress 3 is full, with 2 messages");
}

#[test]
fn a_value_that_does_not_fit_a_word_fails_the_run() {
    for field in ["tx2.first", "vector"] {
        let write = |value| {
            run_for("3ms", &format!("[[timeline]]\nat = '1ms'\nwrite = 'one.{field}'\nvalue = {value}"))
        };
        for value in [-32_768, 65_535] {
            assert_eq!(write(value).ending, Ending::Duration);
        }
        for value in [-32_769, 65_536] {
            assert!(write(value).failure().contains(&format!("{field} was given {value}")));
        }
    }
}

#[test]
fn a_model_that_wraps_sends_the_low_bits() {
    let run = run_for(
        "1ms",
        r#"minor_frame = "1ms"
        wrap = true
        messages = [{ name = "put", to = { terminal = 1, subaddress = 1 }, word_names = ["count"] }]
        [[timeline]]
        at = "0s"
        write = "bc.put.count"
        value = 70000"#,
    );
    assert_eq!(words_at(&run, 1), [4464]);
}
