//! Each paragraph's steps in words, and what a back end must be able to do for them.

/// What a paragraph needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Valid messages at any pace.
    Messages,
    /// Those, and a subaddress that sends back what it received.
    WrapAround,
    /// Exact times between messages.
    Timing,
    /// Spoilt, broken or overlapping messages, or the part of a second terminal.
    RawBursts,
    /// A way to raise status bits.
    Conditions,
}

pub(crate) struct Text {
    pub need: Need,
    pub stimulus: &'static str,
    pub required: &'static str,
}

const SPOILT: &str =
    "No response. Then clear status after a spoilt command, and message error after a spoilt data word.";

pub(crate) fn describe(number: &str) -> Text {
    use Need::*;
    let (need, stimulus, required) = match number {
        "5.2.1.1.1" => (
            Messages,
            "Each of the 65,536 command words, between a legal receive and mode code 18.",
            "Legal: clear status. Illegal: message error, if the terminal detects that. Another address \
             or a broadcast: no response. Mode code 18 then gives the matching status and last command.",
        ),
        "5.2.1.1.2" => (
            RawBursts,
            "Each receive and transmit command in an RT-to-RT transfer, whose other terminal the tester \
             plays; then mode code 18.",
            "As in 5.2.1.1.1.",
        ),
        "5.2.1.2.1" => (
            Timing,
            "Each legal message format, then a receive, all with gaps of 4 µs; 1,000 times.",
            "Clear status to each message, and no response to a broadcast.",
        ),
        "5.2.1.2.2" => (
            Timing,
            "The longest transmit and receive messages for 30 s, with gaps of 4 to 10 µs.",
            "Clear status to each.",
        ),
        "5.2.1.3.1" => (
            RawBursts,
            "Even parity in a transmit command, a receive command, and each data word in turn; then mode \
             code 2.",
            SPOILT,
        ),
        "5.2.1.3.2" => (
            RawBursts,
            "Each word 1 and 2 bits short; each word of a receive but the last 2 and 3 bits long; then \
             mode code 2.",
            "No response. Then message error after a spoilt data word, clear status after a short \
             command, and either after a long one.",
        ),
        "5.2.1.3.3" => {
            (RawBursts, "Each bit of each word held high, and held low; then mode code 2.", SPOILT)
        }
        "5.2.1.3.4" => (
            RawBursts,
            "Five wrong sync patterns in the commands, and five in each data word; then mode code 2.",
            SPOILT,
        ),
        "5.2.1.3.5" => (
            RawBursts,
            "Too many and too few data words in receive, transmit, mode and RT-to-RT messages; then mode \
             code 2.",
            "No response, then message error.",
        ),
        "5.2.1.3.6" => (
            RawBursts,
            "A gap of 4 µs before each data word in turn; then mode code 2.",
            "No response, then message error.",
        ),
        "5.2.1.3.7" => (
            Messages,
            "A transmit command while the transmitter is made to run away; then another.",
            "The transmission stops after 660 to 800 µs. Clear status to the next.",
        ),
        "5.2.1.4" => (
            RawBursts,
            "A receive broken off after each word by a transmit command or mode code 2, with a gap of 4 \
             µs; and by a transmit command with none.",
            "After a gap the new command is answered, mode code 2 with message error. With none, clear \
             status, or no response and then message error.",
        ),
        "5.2.1.4.1" => (
            RawBursts,
            "A transmit command in place of the transmitter's answer in an RT-to-RT transfer; then mode \
             code 2.",
            "Clear status to both.",
        ),
        "5.2.1.5.1" => (
            RawBursts,
            "Mode code 2 on both buses, after a parity error and after a good message.",
            "Message error each time, until the good message clears it.",
        ),
        "5.2.1.5.2" => (
            Messages,
            "Mode code 4; then receives on both buses, and mode code 5 on each.",
            "No response on the other bus, until mode code 5 comes on the first.",
        ),
        "5.2.1.5.3" => (
            Timing,
            "Mode code 8, with a receive 10 µs to 4 ms later; mode codes 4 and 8, with transmit commands \
             5 ms later.",
            "Clear status or no response during the reset. After 5 ms, clear status on both buses, \
             without busy.",
        ),
        "5.2.1.6" => (
            WrapAround,
            "10,000 patterns, each written to subaddress 30 and read back.",
            "Clear status, and the same words.",
        ),
        "5.2.1.7.1" => (
            RawBursts,
            "RT-to-RT transfers whose transmitter answers after 4 to 29 µs, in steps of 0.25 µs; then \
             mode code 2.",
            "Clear status if the first data word comes within 54 µs of the receive command; past 60 µs, \
             no response and then message error.",
        ),
        "5.2.1.7.2" => (
            RawBursts,
            "RT-to-RT transfers with a wrong sync in the transmit command or the status word, or without \
             a status word; then mode code 2.",
            "No response, then message error.",
        ),
        "5.2.1.7.3" => (
            RawBursts,
            "An RT-to-RT transfer whose status word has the wrong address; then mode code 2.",
            "Clear status to both, or no response and then message error.",
        ),
        "5.2.1.8" => (
            RawBursts,
            "A command on the other bus throughout a transmit and a receive, in steps of 0.25 µs: valid, \
             with bad parity, and to another address.",
            "The valid one is answered, after the first reply has stopped. The others leave the first \
             message whole.",
        ),
        "5.2.1.9" => (
            Messages,
            "A receive to each address, with the terminal wired to each of the 31 in turn, and to one \
             with bad parity.",
            "Clear status at the wired address only; with bad parity, at none.",
        ),
        "5.2.2.1.1-4,7" => (
            Timing,
            "Those of mode codes 0, 1, 3, 16, 17 and 19 that are legal, each with a transmit command 100 \
             ms later.",
            "Clear status, or bus control accepted to mode code 0. Then clear status without busy.",
        ),
        "5.2.2.1.5" => (
            Messages,
            "Mode codes 20 and 21 that select the other bus, and 20 that selects its own, with receives \
             on both.",
            "No response on the other bus, until mode code 21 comes on the first. A bus never shuts \
             itself down.",
        ),
        "5.2.2.1.6" => (
            Conditions,
            "With the terminal flag raised: mode codes 6 and 7, each followed by a receive.",
            "The flag is hidden after mode code 6, and shows again after 7.",
        ),
        "5.2.2.1.8" => (
            RawBursts,
            "Mode code 18 after a receive with a parity error, after mode code 2, and after itself.",
            "Message error, and the last valid command other than mode code 18.",
        ),
        "5.2.2.2" => (
            Conditions,
            "Service request, busy, subsystem flag and terminal flag, each raised and cleared; a \
             broadcast, if it is legal.",
            "Each bit follows its condition, and busy withholds the data. Mode code 2 shows broadcast \
             received.",
        ),
        "5.2.2.3" => (
            RawBursts,
            "An illegal receive and an illegal transmit, and the receive with bad parity in its data; \
             then mode code 2.",
            "Message error without data, but no response to the spoilt one. Then message error.",
        ),
        "5.2.2.4" => (
            Messages,
            "Each defined mode code as a broadcast; then mode code 18.",
            "No response. Then broadcast received, with message error if it was illegal and the terminal \
             detects that, and that command.",
        ),
        "5.2.2.5" => (
            RawBursts,
            "Broadcast receives with bad parity in each word, and with each wrong number of words; then \
             mode code 18.",
            "No response. Then clear status and the earlier command if the command word was spoilt; \
             otherwise message error and the broadcast command.",
        ),
        _ => (RawBursts, "", ""),
    };
    Text { need, stimulus, required }
}

#[test]
fn every_paragraph_is_described() {
    for paragraph in flatsat_core::mil1553::validation::PARAGRAPHS {
        assert_ne!(describe(paragraph.number).required, "", "{}", paragraph.number);
    }
}
