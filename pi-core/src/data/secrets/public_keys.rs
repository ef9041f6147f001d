//! Finds public keys and certificates. A private key contains its public key, so these have long
//! parts in common with a secret, and are none.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A key as in `authorized_keys`, or a PEM block.
const PATTERN: &str = r"(?x)
    (?:ssh|ecdsa)-[a-z0-9-]+ \x20 AAAA[A-Za-z0-9+/=]+
    | -----BEGIN \x20 (?:CERTIFICATE|(?:RSA\x20)?PUBLIC\x20KEY) ----- [A-Za-z0-9+/=\s\\]+ -----END";

/// Where they are in `text`, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    static REGEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(PATTERN).expect("the pattern is valid"));
    REGEX.find_iter(text).map(|key| key.range()).collect()
}

/// Whether `place` lies within one of `keys`, which [`find`] has returned.
pub fn contain(keys: &[Range<usize>], place: &Range<usize>) -> bool {
    let next = keys.partition_point(|key| key.end < place.end);
    keys.get(next).is_some_and(|key| key.start <= place.start)
}
