//! What a model and its network agree on before the run.

use flatsat_bench::{Attachment, SettingError};
use flatsat_kernel::{Context, Entry, FieldType, Interrupt, Port, Publisher, Type, ValueRef};

use crate::NETWORKS;

/// The longest frame, without its check sequence: 1500 bytes, a header and a VLAN tag.
pub const MAX_FRAME_BYTES: usize = 1518;
/// Starts a port's settings, with the version of all that passes through it. The network's name
/// and the device follow.
const VERSION: &str = "ethernet.1";
/// Starts the name of each of a network's services that take frames. The jack's path follows.
pub(crate) const FROM: &str = "from.";
const SERVICE: &str = "frame_in";

/// A model's connection to a network. Frames go from the destination address to the end of the
/// payload, with no preamble or check sequence.
#[derive(Clone, Copy)]
pub struct Jack {
    network: Interrupt,
    service: Entry,
}

impl Jack {
    /// `device` tells a model's jacks apart, and may hold dots. Without a `network`, the jack is
    /// plugged into the one called `network`, which a bench that lists none gets by itself.
    pub fn publish(publisher: &mut Publisher, device: &str, network: Option<String>) -> Self {
        let name = network.as_deref().unwrap_or(NETWORKS.singular);
        let path = format!("{name}.{FROM}{}.{device}", publisher.name());
        let settings = format!("{VERSION} {name} {device}");
        publisher.port(Port { section: NETWORKS.section.into(), target: network, settings });
        Self {
            network: publisher.raises(&path, Type::Bytes),
            service: publisher.interrupt(&format!("{device}.{SERVICE}"), Type::Bytes),
        }
    }

    /// The network takes the frame at this instant, after the handler has returned.
    pub fn send(&self, cx: &mut Context, frame: &[u8]) {
        cx.raise(self.network, ValueRef::Bytes(frame));
    }

    /// The interrupt service that brings each frame, as [`Type::Bytes`].
    pub fn service(&self) -> Entry {
        self.service
    }

    /// The frame, if `entry` is this jack's service.
    pub fn received<'a>(&self, entry: Entry, argument: ValueRef<'a>) -> Option<&'a [u8]> {
        (entry == self.service).then(|| <[u8]>::of(argument))
    }
}

/// The network's side of a jack.
pub(crate) struct Cable {
    pub path: String,
    pub sent: Entry,
    pub service: Interrupt,
}

impl Cable {
    pub fn new(attachment: &Attachment, publisher: &mut Publisher) -> Result<Self, SettingError> {
        let refuse = |cause: String| SettingError::in_model(attachment.model, "", cause);
        let [VERSION, network, device] = attachment.settings.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return Err(refuse("the network does not understand its port".into()));
        };
        if network != publisher.name() {
            return Err(refuse(format!("add network = {:?} to its device {device}", publisher.name())));
        }
        let path = format!("{}.{device}", attachment.model);
        Ok(Self {
            sent: publisher.interrupt(&format!("{FROM}{path}"), Type::Bytes),
            service: publisher.raises(&format!("{path}.{SERVICE}"), Type::Bytes),
            path,
        })
    }
}
