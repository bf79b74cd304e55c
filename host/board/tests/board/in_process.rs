use flatsat_bench::Site;
use flatsat_bus::board_interface::pack;
use flatsat_kernel::{FieldType, Time, ValueRef};
use flatsat_simfe_hal::messages::Request;

use crate::rig::*;

const PRESSURE: &str =
    r#"analog = [{ name = "pressure", channel = 0, period = "5ms", scale = 0.5, offset = -40, unit = "kPa""#;

#[test]
fn inputs_are_calibrated_and_stamped_on_the_benchs_time() {
    // In real time the board's world is 4 ms behind.
    for (mode, stamp) in [("lock-step", 1.995), ("real-time", 1.986)] {
        let text = format!("{BOARD}mode = {mode:?}\n{PRESSURE} }}]{}", write("1s", "io.valve", "true"));
        let mut kernel = start(&text, Site::default());
        kernel.run_until(Time::from_millis(999)).unwrap();
        assert_eq!(kernel.read("io.pressure"), Some(ValueRef::Float(-40.0)));
        assert_eq!(kernel.read("io.open"), Some(ValueRef::Bool(false)));
        kernel.run_until(Time::from_secs(2)).unwrap();
        assert_eq!(kernel.read("io.pressure"), Some(ValueRef::Float(2007.5)));
        assert_eq!(kernel.read("io.open"), Some(ValueRef::Bool(true)));
        assert_eq!(kernel.read("io.armed"), Some(ValueRef::Bool(true)));
        assert_eq!(kernel.read("io.real"), Some(ValueRef::Bool(false)));
        let [time, drift] =
            ["io.pressure.time", "io.link.drift"].map(|path| f64::of(kernel.read(path).unwrap()));
        // The board's clock gains 40 parts in a million, so its samples are 80 µs early by now.
        assert!((time - (stamp - 80e-6)).abs() < 5e-6, "{mode}: {time}");
        assert!((drift - 40.0).abs() < 0.5, "{mode}: {drift}");
    }
}

#[test]
fn an_input_past_its_limit_fails_the_run_by_name() {
    let open = write("50ms", "io.valve", "true");
    for (text, cause) in [
        (
            format!("{BOARD}{PRESSURE}, max = 85 }}]{open}"),
            "pressure reads 2007.5 kPa, which is past its limit",
        ),
        (BOARD.replace("\"open\",", "\"open\", trip = true,") + &open, "open is true, which trips it"),
    ] {
        let failure = start(&text, Site::default()).run_until(Time::from_secs(1)).unwrap_err();
        assert!(failure.cause.contains("io") && failure.cause.contains(cause), "{failure}");
        assert!((Time::from_millis(50)..=Time::from_millis(60)).contains(&failure.time), "{failure}");
    }
}

#[test]
fn a_long_transmission_comes_back_whole() {
    let bytes: Vec<u8> = (0..=255).cycle().take(5000).collect();
    let serial = r#"serial = [{ name = "gps", channel = 1 }]"#;
    let text = format!("{BOARD}{serial}{}", write("1ms", "io.gps.transmit", &format!("{bytes:?}")));
    let (mut kernel, mut received) = (start(&text, Site::default()), Vec::<u8>::new());
    for millis in 1..200 {
        kernel.run_until(Time::from_millis(millis)).unwrap();
        if i64::of(kernel.read("io.gps.count").unwrap()) > received.len() as i64 {
            received.extend(<[u8]>::of(kernel.read("io.gps.received").unwrap()));
        }
    }
    assert_eq!(received, bytes);
}

#[test]
fn an_output_does_not_wait_behind_a_transmission_and_bytes_left_over_fail_the_run() {
    let serial = r#"serial = [{ name = "gps", channel = 1 }]"#;
    let transmit = write("1ms", "io.gps.transmit", &format!("{:?}", [7; 5000]));
    let text = format!("{BOARD}{serial}{transmit}{}", write("2ms", "io.valve", "true"));
    let mut kernel = start(&text, Site::default());
    kernel.run_until(Time::from_millis(15)).unwrap();
    assert_eq!(kernel.read("io.open"), Some(ValueRef::Bool(true)));
    assert!(kernel.exit().unwrap_err().cause.contains("bytes still to be transmitted"));
}

#[test]
fn what_a_board_reports_after_going_safe_is_kept() {
    let inputs = r#"inputs = [{ name = "open", channel = 0, trip = true }, { name = "next", channel = 1 }]"#;
    let board = BOARD.replace(r#"inputs = [{ name = "open", channel = 0 }]"#, inputs);
    let mut kernel = start(&(board + &write("55ms", "io.valve", "true")), Site::default());
    kernel.run_until(Time::from_secs(1)).unwrap_err();
    assert_eq!(kernel.read("io.next.time"), kernel.read("io.open.time"));
}

#[test]
fn a_board_that_is_stuck_but_tells_its_time_is_given_up() {
    let never = pack(&[Request::At(Time::MAX)]);
    let call = format!("[[timeline]]\nat = \"1ms\"\ncall = \"io.exchange\"\nargument = {never:?}");
    let mut kernel = start(&format!("{BOARD}mode = \"real-time\"\n{call}"), Site::default());
    let failure = kernel.run_until(Time::from_millis(2)).and_then(|()| kernel.exit()).unwrap_err();
    assert!(failure.cause.contains("stopped carrying out requests"), "{failure}");
}

#[test]
fn bad_settings_are_refused_with_their_keys() {
    let many: String = (0..8).map(|n| format!("{{ name = \"KIND{n}\", channel = {n} }},")).collect();
    let (analog, inputs) = (many.replace("KIND", "a"), many.replace("KIND", "i"));
    for (table, key) in [
        (r#"latency = "10ms""#, "io.latency"),
        ("mode = \"real-time\"\nlatency = \"1ms\"", "io.latency"),
        (r#"analog = [{ name = "a", channel = 8 }]"#, "analog.0.channel"),
        (r#"analog = [{ name = "a", channel = 0, scale = 0 }]"#, "analog.0.scale"),
        (r#"analog = [{ name = "a", channel = 0, max = -1 }]"#, "analog.0.max"),
        (r#"analog = [{ name = "a", channel = 0, max = nan }]"#, "analog.0.max"),
        (r#"inputs = [{ name = "a", channel = 0, period = "1us" }]"#, "inputs.0.period"),
        (r#"inputs = [{ name = "a b", channel = 0 }]"#, "inputs.0.name"),
        (r#"outputs = [{ name = "a", channel = 0 }, { name = "b", channel = 0 }]"#, "outputs.1.channel"),
        (r#"outputs = [{ name = "armed", channel = 0 }]"#, "armed"),
        (
            &format!("analog = [{analog}]\ninputs = [{inputs}]\nserial = [{{ name = \"s\", channel = 0 }}]"),
            "serial.0",
        ),
    ] {
        let refusal = refusal(&format!("[models.io]\nkind = \"board\"\n{table}"), Site::default());
        assert!(refusal.contains(key), "{refusal}");
    }
    start(
        &format!("[models.io]\nkind = \"board\"\nanalog = [{analog}]\ninputs = [{inputs}]"),
        Site::default(),
    );
}
