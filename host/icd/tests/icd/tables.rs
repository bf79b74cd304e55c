//! Tables as people save them, and their mistakes.

use flatsat_icd::Icd;
use flatsat_kernel::Value;
use proptest::prelude::*;

use crate::{HEADER, config};

const PLAIN: &str = "\
device,name,terminal,subaddress,direction,word (from 1),bits (msb 0),type,scale,rate,initial
wheel,volts,17,2,transmit,2,0..11,unsigned,0.25,12.5,28.5
";

const TOML: &str = r#"
format = 1
first_word = 0
bit_numbering = "lsb 0"

[[signals]]
device = "wheel"
name = "volts"
terminal = 0x11
subaddress = 2
direction = "transmit"
word = 1
bits = "15..4"
type = "unsigned"
scale = 0.25
rate = 12.5
initial = 28.5
"#;

fn assert_refused(file: &str, table: &str, expected: &str) {
    let error = Icd::parse(file, table.as_bytes()).unwrap_err().to_string();
    assert!(error.starts_with(file) && error.contains(expected), "{error}");
}

#[test]
fn a_table_means_the_same_however_it_is_saved_and_numbered() {
    let plain = Icd::parse("t.csv", PLAIN.as_bytes()).unwrap();
    let wheel = &plain.messages()[0];
    assert_eq!(
        (wheel.command().0, wheel.rate, wheel.initial_words()),
        (0x8C42, Some(12.5), vec![0, 114 << 4])
    );
    assert_eq!(
        (wheel.full_name(&wheel.signals[0]), wheel.signals[0].initial()),
        ("wheel.volts".into(), Value::Float(28.5))
    );
    let saved = "\u{FEFF}Wheel ICD, issue 3;;\r\n;;\r\n\
        Device;NAME;RT;Sub-address;T/R;Word (from 0);Bits (LSB = 1);Type;Scale;Rate (Hz);Initial;Notes\r\n\
        wheel;volts;0X11;2;Tx;1;16-5;UNSIGNED;0,25;12,5;28,5;see 4.2\r\n;;;;\r\n";
    assert_eq!(Icd::parse("t.csv", saved.as_bytes()).unwrap(), plain);
    assert_eq!(
        Icd::parse("t.csv", PLAIN.replace("msb 0", "msb 1").replace("0..11", "1:12").as_bytes()).unwrap(),
        plain
    );
    assert_eq!(Icd::parse("t.TOML", TOML.as_bytes()).unwrap(), plain);
}

#[test]
fn numbering_and_columns_are_never_guessed() {
    for (from, to, expected) in [
        (" (msb 0)", "", "row 1, column G: say how bits are numbered"),
        (" (from 1)", "", "row 1, column F: say how words are numbered"),
        ("scale", "scael", "row 1, column I: \"scael\" is none of"),
        ("rate", "scale", "column J: this is a second `scale`"),
        ("rate", "rate (ms)", "column J: write `rate` without"),
        ("scale", "", "row 2, column I: this column has no heading"),
        ("type", "notes", "the header lacks type"),
        ("28.5\n", "\nwheel,amps,18,2,T,1,,signed", "row 3, column A (device): wheel is already terminal 17"),
        ("28.5\n", "\n,amps,17,2,T,1,,signed,,5", "row 3, column J (rate): this message already has"),
    ] {
        assert_refused("t.csv", &PLAIN.replace(from, to), expected);
    }
    assert_refused("t.toml", &TOML.replace("format = 1", "format = 2"), "this is format 2");
    assert_refused("t.toml", &TOML.replace("first_word = 0", ""), "first_word");
    assert_refused("t.toml", &TOML.replace("0x11", "32"), "the signal at line 6, `terminal`");
}

#[test]
fn mistakes_are_refused_with_row_and_column() {
    for (row, expected) in [
        ("b,1,1,T,1..2,16,flag,high first", "F (bits): b overlaps a, of row 2"),
        ("a,2,1,T,1,,signed", "A (name): \"a\" is also the name in row 2"),
        ("time,2,1,T,1,,signed", "A (name): \"time\" is also"),
        ("b,-1,1,T,1,,signed", "B (terminal)"),
        ("b,2,31,T,1,,signed", "C (subaddress)"),
        ("b,31,1,T,1,,signed", "D (direction): terminal 31 is broadcast"),
        ("b,2,1,T,0,,signed", "E (word)"),
        ("b,2,1,T,7..6,,signed,high first", "E (word): write 6..7, and say in `order`"),
        ("b,2,1,T,1,,signed,,1/0", "I (scale): \"1/0\" is not a finite number"),
        ("b,2,1,T,1,,signed,,2^x", "I (scale)"),
        ("b,2,1,T,1,,float32", "E (word): this is 16 bits wide, but the type has 32"),
        ("b,2,1,T,1,16,flag", "F (bits)"),
        ("b,2,1,T,1,,real", "G (type)"),
        ("b,2,1,T,1..2,,signed", "H (order): this needs a word order"),
        ("b,2,1,T,1,,signed,,0", "I (scale)"),
        ("b,2,1,T,1,,signed,,,,5,4", "L (max): 4 is less than"),
        ("b,2,1,T,1,,signed,,,,,40000", "L (max): 40000.0 does not fit b"),
        ("b,2,1,T,1,0,enum,,,,,,2=on", "M (states): 2 does not fit 1 bits"),
        ("b,2,1,T,1,0,enum,,,,,,0=on|1=on", "M (states): \"1=on\" repeats"),
        ("b,2,1,T,1,0..3,bcd,,,,,,,10", "N (initial): 10 does not fit b"),
    ] {
        let table = format!("{HEADER}\na,1,1,T,1,0..7,unsigned\n{row}\n");
        assert_refused("t.csv", &table, &format!("row 3, column {expected}"));
    }
}

#[test]
fn a_table_in_windows_1252_is_read() {
    let table = [HEADER.as_bytes(), b",unit\nx,1,1,T,1,0\x967,signed,,,,,,,,\xB0C\n"].concat();
    assert_eq!(Icd::parse("t.csv", &table).unwrap().messages()[0].signals[0].unit, "°C");
}

#[test]
fn a_scale_may_be_a_quotient_or_a_power() {
    for (scale, value) in [("1/32768", 0.5), ("2^-15", 0.5), ("180 / 2^15", 90.0), ("-2^-14", -1.0)] {
        let signal = crate::signal(&format!("1,,signed,,{scale}"));
        assert_eq!(signal.decode(&[0x4000]), Value::Float(value), "{scale}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_cell_gives_a_usable_table_or_an_error_with_its_row(
        column in 0..11_usize,
        cell in "-?[0-9]{0,20}|[0-9]{1,2}\\.\\.[0-9]{1,2}|[0-9]e-?[0-9]{1,3}|[a-zé0-9=.:-]{0,6}",
    ) {
        let (header, row) = PLAIN.trim_end().split_once('\n').unwrap();
        let mut cells: Vec<_> = row.split(',').collect();
        cells[column] = &cell;
        match Icd::parse("t.csv", format!("{header}\n{}", cells.join(",")).as_bytes()) {
            Ok(icd) => {
                let message = &icd.messages()[0];
                prop_assert_eq!(message.signals[0].decode(&message.initial_words()), message.signals[0].initial());
            }
            Err(error) => prop_assert!(error.cause.starts_with("row 2, "), "{error}"),
        }
    }
}
