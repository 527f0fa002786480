//! Who may call: the checks that a request passes before its body is read.

use std::fmt;
use std::net::IpAddr;

use hex::FromHex;
use ipnet::IpNet;
use serde::{Deserialize, Deserializer, de};
use subtle::{Choice, ConstantTimeEq};

/// What a caller is told that fails a check, or names no cluster of the configuration.
pub(crate) const REFUSAL: &str = "Ravelin does not accept this caller";

crate::view! {
    /// A cluster's `callers` settings. A request must pass every check that is set.
    #[derive(Clone)]
    #[serde(deny_unknown_fields)]
    #[non_exhaustive]
    pub struct Callers {
        /// Tokens accepted as the last segment of the path. The first is the one to register.
        pub path_tokens: Vec<Digest>,
        /// Tokens accepted in `Authorization: Bearer`.
        pub bearer_tokens: Vec<Digest>,
        /// Client certificates accepted, by the digest of their DER form.
        pub client_certificates: Vec<Digest>,
        source_addresses: Vec<Network>,
        /// The operator's word that only apiservers can reach the endpoint.
        pub trust_network: bool,
    }
}

/// What the gateway or the connection, never a header, says about the other end.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Peer {
    /// Its address.
    pub address: Option<IpAddr>,
    /// The digest of a certificate that it proved to hold.
    pub certificate: Option<Digest>,
}

impl Callers {
    /// Whether a forged review is kept out, so that an endpoint may write.
    ///
    /// A path token does not count: an apiserver quotes it to any user whose request times out.
    pub(crate) fn is_strong(&self) -> bool {
        self.trust_network
            || !self.bearer_tokens.is_empty()
            || !self.client_certificates.is_empty()
            || !self.source_addresses.is_empty()
    }

    /// Whether the operator has said nothing about callers, so that anyone passes.
    pub(crate) fn is_open(&self) -> bool {
        self.path_tokens.is_empty() && !self.is_strong()
    }

    /// Runs every check whatever the others say, so that timing does not tell which one failed.
    pub(crate) fn admit(
        &self,
        path_token: Option<&str>,
        bearer: Option<&str>,
        peer: &Peer,
    ) -> bool {
        let address = peer.address.map(|address| address.to_canonical());
        let from_listed_address = self.source_addresses.is_empty()
            || address.is_some_and(|a| self.source_addresses.iter().any(|net| net.0.contains(&a)));
        passes(&self.path_tokens, path_token.map(Digest::of))
            & passes(&self.bearer_tokens, bearer.map(Digest::of))
            & passes(&self.client_certificates, peer.certificate)
            & from_listed_address
    }
}

fn passes(accepted: &[Digest], presented: Option<Digest>) -> bool {
    let is_accepted = |presented: Digest| {
        let matches = accepted.iter().map(|digest| digest.0.ct_eq(&presented.0));
        matches.fold(Choice::from(0), |any, this| any | this).into()
    };
    accepted.is_empty() || presented.is_some_and(is_accepted)
}

/// A SHA-256 digest, written `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of a token, or of a certificate in DER form.
    pub fn of(secret: impl AsRef<[u8]>) -> Self {
        let mut bytes = [0; 32];
        bytes
            .copy_from_slice(ring::digest::digest(&ring::digest::SHA256, secret.as_ref()).as_ref());
        Self(bytes)
    }

    /// Reads what a digest displays as.
    pub fn parse(text: &str) -> Option<Self> {
        FromHex::from_hex(text.strip_prefix("sha256:")?).ok().map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "sha256:{}", hex::encode(self.0))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // The value is not quoted, in case it is the token itself.
        let wrong = || de::Error::custom("must be a digest: \"sha256:\" and 64 hexadecimal digits");
        let digest =
            Self::parse(&String::deserialize(input).map_err(|_| wrong())?).ok_or_else(wrong)?;
        if digest == Self::of("") || digest == Self::of("\n") {
            return Err(de::Error::custom("is the digest of an empty token"));
        }
        Ok(digest)
    }
}

#[derive(Clone, Debug)]
struct Network(IpNet);

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) if IpNet::prefix_len(&network) > 0 => Ok(Self(network)),
            Ok(_) => Err(de::Error::custom("admits everyone: set trustNetwork if that is meant")),
            Err(_) => Err(de::Error::custom("must be an IP address or a CIDR range")),
        }
    }
}
