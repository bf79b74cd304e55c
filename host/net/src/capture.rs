//! A network's trace, and its pcapng file.

use std::io::{self, Write};
use std::time::Duration;

use flatsat_kernel::{Description, Setup, Time};
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::{PcapNgWriteError, PcapNgWriter};
use pcap_file::{DataLink, Endianness};

use crate::MAX_FRAME_BYTES;
use crate::jack::FROM;

/// The directions in a packet's flags.
const INBOUND: u32 = 1;
const OUTBOUND: u32 = 2;

/// The port at which the frame came in, its length, and its bytes in pairs.
pub(crate) fn trace(port: usize, frame: &[u8]) -> Vec<u16> {
    let pairs = frame.chunks(2).map(|pair| u16::from_le_bytes([pair[0], *pair.get(1).unwrap_or(&0)]));
    [port as u16, frame.len() as u16].into_iter().chain(pairs).collect()
}

/// Writes each frame once, on an interface named after its sender. Directions are the boards':
/// what they send is outbound, and what the gateway sends is inbound.
pub struct Capture<W: Write> {
    writer: PcapNgWriter<W>,
    /// The time of the start, since 1970. The format has no earlier ones.
    start: Duration,
}

impl<W: Write> Capture<W> {
    pub fn new(file: W, network: &Description, setup: &Setup) -> io::Result<Self> {
        let mut writer = PcapNgWriter::with_endianness(file, Endianness::Little).map_err(cause)?;
        let jacks = network.entries.iter().filter_map(|entry| match entry.role {
            flatsat_kernel::Role::Interrupt => entry.name.strip_prefix(FROM),
            _ => None,
        });
        for name in jacks.chain(["gateway"]) {
            let options = vec![
                InterfaceDescriptionOption::IfName(name.into()),
                InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
            ];
            let (linktype, snaplen) = (DataLink::ETHERNET, MAX_FRAME_BYTES as u32);
            writer
                .write_pcapng_block(InterfaceDescriptionBlock { linktype, snaplen, options })
                .map_err(cause)?;
        }
        Ok(Self { writer, start: setup.epoch.as_duration().try_into().unwrap_or_default() })
    }

    /// Adds one item of the network's trace.
    pub fn write(&mut self, time: Time, trace: &[u16]) -> io::Result<()> {
        let &[port, length, ref pairs @ ..] = trace else { return Err(io::ErrorKind::InvalidData.into()) };
        let is_gateway = usize::from(port) + 1 == self.writer.interfaces().len();
        let packet = EnhancedPacketBlock {
            interface_id: port.into(),
            timestamp: self.start + Duration::from(time),
            original_len: length.into(),
            data: pairs.iter().flat_map(|pair| pair.to_le_bytes()).take(length.into()).collect(),
            options: vec![EnhancedPacketOption::Flags(if is_gateway { INBOUND } else { OUTBOUND })],
        };
        self.writer.write_pcapng_block(packet).map(drop).map_err(cause)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.get_mut().flush()
    }
}

/// The library's own message says only that something went wrong.
fn cause(error: PcapNgWriteError) -> io::Error {
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    io::Error::other(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
