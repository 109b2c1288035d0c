//! Which of the worker's variables reach a campaign's code.
//!
//! Whole families, such as `CARGO_*`, are never listed, because tools keep their tokens in them. What
//! differs from shell to shell, such as `PWD`, is left out so that runs can share the cache.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// Separated by spaces. A final `*` matches any ending.
const FOR_EVERYTHING: [&str; 7] = [
    "PATH HOME USER LOGNAME LANG LANGUAGE LC_* LOCPATH LOCALE_ARCHIVE TZ TZDIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS",
    "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO NIX_SSL_CERT_FILE \
     CARGO_HTTP_CAINFO",
    "LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CC CXX FC AR \
     CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_LD NIX_LD_LIBRARY_PATH",
    "PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONUTF8 PYTHONIOENCODING PYTHONUNBUFFERED \
     PYTHONDONTWRITEBYTECODE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION",
    "CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUST_BACKTRACE GOROOT GOPATH GOMODCACHE GOTOOLCHAIN JAVA_HOME CLASSPATH \
     DOTNET_ROOT NODE_PATH GEM_HOME GEM_PATH RUBYLIB PERL5LIB R_HOME R_LIBS R_LIBS_USER JULIA_DEPOT_PATH",
    "ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR VOLTA_HOME RBENV_ROOT RBENV_VERSION SDKMAN_DIR OPAM_SWITCH_PREFIX",
    "CUDA_HOME CUDA_PATH CUDA_DEVICE_ORDER ROCM_PATH ORT_DYLIB_PATH HF_ENDPOINT HF_HUB_OFFLINE HF_HUB_DISABLE_XET \
     HF_HUB_DISABLE_TELEMETRY HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_ETAG_TIMEOUT",
];

/// Variables that name a folder in the campaign's scratch folder.
pub(crate) const IN_SCRATCH: [(&str, &str); 2] = [("TMPDIR", "tmp"), ("XDG_CACHE_HOME", "cache")];

/// These may hold the password of a proxy or an index.
const FOR_PIP: &str = "PIP_* HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy NETRC";

/// These are for `http` targets alone, and `--allow-env` cannot pass them on.
pub(crate) const SECRET_PREFIX: &str = "MORPHGRID_SECRET_";

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// The environment of a keeper, and so of everything below it.
pub(crate) fn inherited(also: &[String]) -> impl Iterator<Item = (OsString, OsString)> {
    let patterns = || FOR_EVERYTHING.iter().flat_map(|list| list.split(' ')).chain(also.iter().map(String::as_str));
    let is_passed = move |name: &str| !name.starts_with(SECRET_PREFIX) && patterns().any(|it| matches(it, name));
    std::env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_passed))
}

/// What pip gets on top of that. It could not write to a cache that all campaigns share.
pub(crate) fn for_pip() -> Vec<(String, String)> {
    in_unicode()
        .filter(|(name, _)| name != "PIP_CACHE_DIR" && FOR_PIP.split(' ').any(|pattern| matches(pattern, name)))
        .collect()
}

/// By the rest of their names.
pub(crate) fn secrets() -> BTreeMap<String, String> {
    in_unicode().filter_map(|(name, value)| Some((name.strip_prefix(SECRET_PREFIX)?.into(), value))).collect()
}

fn in_unicode() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}
