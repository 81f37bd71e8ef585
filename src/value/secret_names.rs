//! The names under which secrets are kept.

/// Parts of the names of headers, parameters and fields that hold credentials.
pub(crate) const SECRET_NAME_PARTS: [&str; 12] = [
    "auth",
    "cookie",
    "token",
    "secret",
    "passw",
    "passphrase",
    "pwd",
    "jwt",
    "key",
    "credential",
    "signature",
    "session",
];
