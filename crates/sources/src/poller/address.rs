//! Where a system's REST API is.
//!
//! Invariant: a URL's user, password and query are taken out as it is parsed. They are sent, but
//! nothing shows them, not even the message about a malformed URL.

use std::fmt;
use std::str::FromStr;

use allot_formats::source::SourceError;
use percent_encoding::percent_decode_str;
use reqwest::Url;

/// The default root of a REST API, as Hadoop has it.
const API: &str = "/ws/v1";

/// One system: a URL, or several separated by commas for a high-availability pair.
#[derive(Clone)]
pub struct Address {
    /// At least one, in the order given.
    pub(super) servers: Vec<Server>,
}

#[derive(Clone)]
pub(super) struct Server {
    /// With no user, password, query or fragment.
    url: Url,
    /// `user:password`, decoded.
    pub login: Option<String>,
    pub query: Vec<(String, String)>,
}

/// No variant holds a part of the URL, which may have a password in it.
#[derive(Debug, thiserror::Error)]
enum AddressError {
    #[error("each URL must start with http:// or https://")]
    Scheme,
    #[error(
        "the URL has `@` after its host; write `@`, and any `/`, `?` or `#` \
         in a password, with percent signs"
    )]
    AtAfterHost,
    #[error("the URL is malformed: {0}")]
    Malformed(<Url as FromStr>::Err),
}

impl FromStr for Address {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<Self, SourceError> {
        let servers = text.split(',').map(|url| Server::parse(url.trim()));
        Ok(Self { servers: servers.collect::<Result<_, _>>().map_err(SourceError::new)? })
    }
}

impl Server {
    fn parse(text: &str) -> Result<Self, AddressError> {
        let rest = text.split_once("://").filter(|(scheme, _)| {
            ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        });
        let (_, rest) = rest.ok_or(AddressError::Scheme)?;
        // A password with one of these unescaped would be read as a port and a path, and be shown.
        if rest.find(['/', '\\', '?', '#']).is_some_and(|end| rest[end..].contains('@')) {
            return Err(AddressError::AtAfterHost);
        }
        let mut url = Url::parse(text).map_err(AddressError::Malformed)?;
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy();
        let login = (!url.username().is_empty() || url.password().is_some()).then(|| {
            format!("{}:{}", decoded(url.username()), decoded(url.password().unwrap_or_default()))
        });
        let query = url.query_pairs().into_owned().collect();
        strip_credentials(&mut url);
        url.set_query(None);
        Ok(Self { url, login, query })
    }

    /// The URL of `path`, which may have a query. It holds no credential.
    pub fn locate(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').map_or((path, None), |(p, q)| (p, Some(q)));
        let path = format!("/{}", path.trim_start_matches('/'));
        let (mut url, api) = (self.url.clone(), self.api());
        url.set_path(&match path.strip_prefix(API) {
            Some(rest) => api + rest,
            None => format!("{}{path}", api.strip_suffix(API).unwrap_or(&api)),
        });
        url.set_query(query);
        url
    }

    /// The path that replaces [`API`] on this server. People paste the address of the API or of the
    /// web pages as often as the server's own, and a Knox gateway leaves out the `/ws`.
    fn api(&self) -> String {
        let base = self.url.path().trim_end_matches('/');
        match base.strip_suffix("/cluster").unwrap_or(base) {
            "" | "/ui2" | "/cluster" => API.into(),
            api if api.ends_with("/v1") => api.into(),
            knox if is_knox(knox) => format!("{knox}/v1"),
            _ => format!("{base}{API}"),
        }
    }

    pub fn serves(&self, url: &Url) -> bool {
        self.url.origin() == url.origin()
    }
}

/// Whether `path` is the ResourceManager's service in a Knox topology. Knox is at `/gateway`, or on
/// Cloudera's cloud at the cluster's name, with topologies such as `cdp-proxy-api`.
fn is_knox(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "gateway", .., "resourcemanager"] => true,
        [.., topology, "resourcemanager"] => topology.starts_with("cdp-proxy"),
        _ => false,
    }
}

/// Takes out the user, the password and the fragment.
pub(super) fn strip_credentials(url: &mut Url) {
    // These fail only on a URL that cannot have a user at all.
    url.set_username("").ok();
    url.set_password(None).ok();
    url.set_fragment(None);
}

/// `url` as a message may show it. A query or a `;jsessionid` may hold a credential.
pub(super) fn display_url(url: &Url) -> String {
    let path = url.path().split(';').next().unwrap_or_default().trim_end_matches('/');
    url.origin().ascii_serialization() + path
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls: Vec<_> = self.servers.iter().map(|server| display_url(&server.url)).collect();
        f.write_str(&urls.join(", "))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_found_from_any_address_that_people_paste() {
        for (given, api) in [
            ("", "/ws/v1"),
            ("/cluster", "/ws/v1"),
            ("/ui2/#/overview", "/ws/v1"),
            ("/ws/v1/cluster/", "/ws/v1"),
            ("/proxy/rm", "/proxy/rm/ws/v1"),
            ("/gateway/prod/resourcemanager", "/gateway/prod/resourcemanager/v1"),
            ("/etl/cdp-proxy-api/resourcemanager/", "/etl/cdp-proxy-api/resourcemanager/v1"),
            ("/etl/cdp-proxy-token/resourcemanager", "/etl/cdp-proxy-token/resourcemanager/v1"),
            ("/proxy/resourcemanager", "/proxy/resourcemanager/ws/v1"),
            ("/knox/prod/resourcemanager/v1", "/knox/prod/resourcemanager/v1"),
        ] {
            let server = Server::parse(&format!("http://rm.test{given}")).unwrap();
            let url = server.locate("/ws/v1/cluster/apps?states=NEW,RUNNING");
            let expected = format!("http://rm.test{api}/cluster/apps?states=NEW,RUNNING");
            assert_eq!(url.as_str(), expected);
        }
    }

    #[test]
    fn a_credential_in_a_url_is_never_shown() {
        let address: Address =
            "https://ana:s%40cret@a.test/?t=secret,http://b.test".parse().unwrap();
        assert_eq!(format!("{address:?}"), "https://a.test, http://b.test");
        assert_eq!(address.servers[0].login.as_deref(), Some("ana:s@cret"));
        for text in [
            "ana:secret@a.test",
            "ftp://ana:secret@a.test",
            "http://ana:1/secret@a.test",
            "http://ana:secret,secret@a.test",
            "http://ana:secret@",
        ] {
            assert!(!text.parse::<Address>().unwrap_err().message.contains("secret"), "{text}");
        }
    }
}
