//! The three layouts of a dump, and its filters.

use flatsat_core::time::Time;
use flatsat_record::chapter10::{InTimeOrder, Reader};
use flatsat_record::dump::{Layout, dump};
use flatsat_record::filter::Filter;
use serde_json::Value;

use crate::support::*;

fn listing(layout: Layout, filter: Filter) -> String {
    let at = |millis, words: &[u16]| Sent::at(Time::from_millis(millis), words);
    let traffic = [
        Sent { gap_word: 65, ..at(0, &[0x0822, 0xCAFE, 0x0001, 0x0800]) },
        Sent { block_status: 0x0800, gap_word: 0x503C, ..at(876, &[0x1061, 0x0C81, 0x0800, 0xBEEF, 0x1000]) },
        Sent { block_status: 0x3200, channel: 3, ..at(877, &[0x1C02]) },
        at(3000, &[]),
    ];
    let (file, mut out) = (record(EPOCH, &traffic), Vec::new());
    dump(&mut InTimeOrder::new(Reader::new(file.as_slice())), &filter, layout, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn text_names_the_parts_of_each_message() {
    let expected = "\
time_s          channel bus format    RT-T/R-SA-count          status     data
0.0000000       2       A   BC-RT     01-R-01-02               0800       CAFE 0001
0.8760000       2       A   RT-RT     02-R-03-01 01-T-04-01    0800 1000  BEEF
0.8770000       3       B   mode      03-T-00-M02              -  ERROR: message timeout
3.0000000       2       A   invalid
";
    assert_eq!(listing(Layout::Text, Filter::default()), expected);
}

#[test]
fn csv_and_json_lines_hold_the_same_fields() {
    let csv = listing(Layout::Csv, Filter::default());
    assert_eq!(
        csv.lines().skip(2).take(2).collect::<Vec<_>>(),
        [
            "0.8760000,2024-02-28T23:59:59.9994567,2,A,RT-RT,2,R,3,1,,1,4,0800,1000,6.0,8.0,,BEEF,\
             1061 0C81 0800 BEEF 1000",
            "0.8770000,2024-02-29T00:00:00.0004567,3,B,mode,3,T,0,0,2,,,,,,,message timeout,,1C02",
        ]
    );
    let json = listing(Layout::JsonLines, Filter::default());
    let rows = csv::Reader::from_reader(csv.as_bytes())
        .into_deserialize::<std::collections::HashMap<String, String>>();
    assert_eq!(json.lines().count(), 4);
    for (row, line) in rows.zip(json.lines()) {
        let object: Value = serde_json::from_str(line).unwrap();
        for (key, cell) in row.unwrap() {
            match object.get(&key).unwrap() {
                Value::Number(number) => assert_eq!(number.as_f64(), cell.parse().ok(), "{key}"),
                other => assert_eq!(other.as_str().unwrap_or_default(), cell, "{key}"),
            }
        }
    }
}

#[test]
fn filters_choose_messages() {
    let chosen = |change: fn(&mut Filter)| {
        let mut filter = Filter::default();
        change(&mut filter);
        listing(Layout::Text, filter).lines().skip(1).map(|line| &line[..5]).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(chosen(|filter| filter.terminals = vec![1]), "0.000 0.876");
    assert_eq!(chosen(|filter| filter.subaddresses = vec![0, 3]), "0.876 0.877");
    assert_eq!(chosen(|filter| (filter.terminals, filter.subaddresses) = (vec![1], vec![3])), "");
    assert_eq!(chosen(|filter| filter.errors_only = true), "0.877");
    assert_eq!(chosen(|filter| filter.channels = vec![2]), "0.000 0.876 3.000");
    assert_eq!(chosen(|filter| filter.from = Some(Time::from_millis(877))), "0.877 3.000");
    assert_eq!(chosen(|filter| filter.to = Some(Time::from_millis(877))), "0.000 0.876");
}
