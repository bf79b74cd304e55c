//! The certificate and token that protect a link.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};

use crate::Error;
use crate::error::root_cause;

const FORMAT: u32 = 1;
/// Nodes trust the one certificate, so it need not name the server's host.
const SERVER_NAME: &str = "flatsat";

/// The default is a link without TLS or token, which only loopback allows.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    format: u32,
    pub(crate) token: String,
    pub(crate) certificate: Option<String>,
    /// Only the server has it.
    pub(crate) private_key: Option<String>,
}

impl Keys {
    /// A fresh token without TLS, which keeps other users of this machine out.
    pub fn token_only() -> Result<Self, Error> {
        let mut token = [0; 32];
        getrandom::fill(&mut token)
            .map_err(|error| Error::Failed(format!("cannot draw a token: {error}")))?;
        Ok(Self { format: FORMAT, token: hex::encode(token), ..Self::default() })
    }

    /// Writes new keys into `folder`, and gives the paths of the server's file and the nodes'.
    pub fn create(folder: &Path) -> Result<[PathBuf; 2], Error> {
        let paths = ["server.keys", "node.keys"].map(|name| folder.join(name));
        if let Some(taken) = paths.iter().find(|path| path.exists()) {
            return Err(Error::Refused(format!(
                "{} exists, and keys are never overwritten",
                taken.display()
            )));
        }
        let made = rcgen::generate_simple_self_signed([SERVER_NAME.into()])
            .map_err(|e| Error::Failed(e.to_string()))?;
        let node = Self { certificate: Some(made.cert.pem()), ..Self::token_only()? };
        let server = Self { private_key: Some(made.signing_key.serialize_pem()), ..node.clone() };
        for (keys, path) in [server, node].iter().zip(&paths) {
            let written = fs::create_dir_all(folder).and_then(|()| keys.write(path));
            written.map_err(|error| Error::Failed(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(paths)
    }

    fn write(&self, path: &Path) -> std::io::Result<()> {
        let text = toml::to_string(self).map_err(std::io::Error::other)?;
        OpenOptions::new().mode(0o600).write(true).create_new(true).open(path)?.write_all(text.as_bytes())
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |cause: &str| {
            Error::Refused(format!("{}: {cause}; give a file that `flatsat link keys` wrote", path.display()))
        };
        let text = fs::read_to_string(path).map_err(|error| refuse(&error.to_string()))?;
        // Only the message: the whole error would quote the line, which may be the secret.
        let keys: Self = toml::from_str(&text).map_err(|error: toml::de::Error| refuse(error.message()))?;
        match keys.format {
            FORMAT if keys.certificate.is_some() && keys.token.len() >= 32 => {
                check_private(path).map(|()| keys)
            }
            FORMAT => Err(refuse("it needs a certificate and a token of at least 32 characters")),
            other => Err(refuse(&format!("this flatsat reads format {FORMAT}, not {other}"))),
        }
    }

    /// Without a token, only the owner of a connection tells a stranger from this user.
    pub fn has_token(&self) -> bool {
        !self.token.is_empty()
    }

    pub fn admits(&self, token: &[u8]) -> bool {
        token.ct_eq(self.token.as_bytes()).into()
    }

    /// A gRPC server, with TLS if there is a certificate.
    pub fn server(&self, handshake_timeout: Duration) -> Result<Server, String> {
        let Some(certificate) = &self.certificate else { return Ok(Server::builder()) };
        let key = self.private_key.as_ref().ok_or("these are a node's keys; give the server server.keys")?;
        let tls =
            ServerTlsConfig::new().identity(Identity::from_pem(certificate, key)).timeout(handshake_timeout);
        Server::builder().tls_config(tls).map_err(|error| root_cause(&error))
    }

    /// The way to such a server.
    pub fn endpoint(&self, address: SocketAddr) -> Result<Endpoint, tonic::transport::Error> {
        let Some(certificate) = &self.certificate else {
            return Endpoint::from_shared(format!("http://{address}"));
        };
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(certificate));
        Endpoint::from_shared(format!("https://{address}"))?.tls_config(tls.domain_name(SERVER_NAME))
    }

    /// Resolves `HOST:PORT`, and refuses to leave this machine without TLS.
    pub fn resolve(&self, address: &str) -> Result<Vec<SocketAddr>, Error> {
        let unusable = |error| Error::Refused(format!("{address}: {error}; write HOST:PORT"));
        let found: Vec<_> = address.to_socket_addrs().map_err(unusable)?.collect();
        match self.certificate.is_some() || found.iter().all(|address| address.ip().is_loopback()) {
            true => Ok(found),
            false => Err(Error::Refused(format!(
                "{address} is not a loopback address, so it needs TLS and a token: \
                 make them with `flatsat link keys DIR`, and give them with --keys"
            ))),
        }
    }
}

/// A group may share keys, but not the whole machine.
fn check_private(path: &Path) -> Result<(), Error> {
    match fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o006 != 0) {
        true => Err(Error::Refused(format!(
            "{0}: every user of this machine has access to these keys; run `chmod 600 {0}`",
            path.display()
        ))),
        false => Ok(()),
    }
}
