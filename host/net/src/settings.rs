//! A `[networks.NAME]` table.

use std::fmt;
use std::net::{SocketAddr, SocketAddrV4};

use flatsat_bench::{SettingError, Settings, Span, check_range};
use flatsat_kernel::Time;
use serde::Deserialize;
use smoltcp::wire::Ipv4Cidr;

const MAX_FORWARDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Protocol {
    Udp,
    Tcp,
}

/// A port of the host's loopback, and the guest's port that it leads to.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forward {
    pub(crate) protocol: Protocol,
    pub host: SocketAddr,
    pub guest: SocketAddrV4,
    #[serde(default)]
    pub(crate) any_user: bool,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    megabits: u64,
    gateway: Option<String>,
    forward: Vec<Forward>,
    poll: Span,
}

pub(crate) struct Layout {
    pub megabits: u64,
    pub gateway: Option<Ipv4Cidr>,
    pub forwards: Vec<Forward>,
    pub poll: Time,
}

impl Default for Table {
    fn default() -> Self {
        Self { megabits: 100, gateway: None, forward: Vec::new(), poll: Span(Time::from_millis(1)) }
    }
}

impl Layout {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        let Table { megabits, gateway, forward: forwards, poll: Span(poll) } = settings.parse()?;
        check_range("megabits", megabits, 1..=1000)?;
        check_range("poll", poll, Time::from_micros(10)..=Time::from_millis(100))?;
        if forwards.len() > MAX_FORWARDS {
            return Err(SettingError::new("forward", format!("a network has at most {MAX_FORWARDS}")));
        }
        let gateway = gateway.as_deref().map(parse_gateway).transpose()?;
        for (index, forward) in forwards.iter().enumerate() {
            forward.check(gateway).map_err(|error| error.within(&format!("forward.{index}")))?;
        }
        Ok(Self { megabits, gateway, forwards, poll })
    }
}

fn parse_gateway(text: &str) -> Result<Ipv4Cidr, SettingError> {
    let subnet = text.parse().ok().filter(|subnet: &Ipv4Cidr| is_station(subnet, subnet.address()));
    let cause = || format!("{text:?} is not a station's address and prefix, such as \"10.0.2.2/24\"");
    subnet.ok_or_else(|| SettingError::new("gateway", cause()))
}

fn is_station(subnet: &Ipv4Cidr, address: std::net::Ipv4Addr) -> bool {
    subnet.contains_addr(&address)
        && subnet.broadcast() != Some(address)
        && !(address.is_unspecified() || address.is_multicast() || address.is_broadcast())
}

impl Forward {
    fn check(&self, gateway: Option<Ipv4Cidr>) -> Result<(), SettingError> {
        let Self { host, guest, .. } = self;
        let Some(subnet) = gateway else {
            return Err(SettingError::new("", "a forward needs a gateway: add gateway = \"10.0.2.2/24\""));
        };
        if !host.ip().is_loopback() {
            let cause = format!("{} is not loopback; ports are forwarded only from there", host.ip());
            return Err(SettingError::new("host", cause));
        }
        if !is_station(&subnet, *guest.ip()) || *guest.ip() == subnet.address() || guest.port() == 0 {
            let cause = format!("{guest} is not a port of another station in {}", subnet.network());
            return Err(SettingError::new("guest", cause));
        }
        Ok(())
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Udp { "udp" } else { "tcp" })
    }
}

impl fmt::Display for Forward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = if self.any_user { " for every user of this machine" } else { "" };
        write!(f, "{} {} to {}{note}", self.protocol, self.host, self.guest)
    }
}
