//! An object store, in a folder or on S3, with errors that say where they happened.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use morphgrid_engine::text;
use morphgrid_proto::link::root_cause;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use object_store::{WriteMultipart, path::Path as Name};

use super::Fault;

/// How many requests one job has under way.
pub(crate) const AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    url: String,
}

impl Blobs {
    /// `file:///FOLDER` or `s3://BUCKET[/PREFIX]`. S3 takes its settings from the usual `AWS_*` variables.
    pub fn open(url: &str) -> Result<Self, Fault> {
        match url.split_once("://") {
            Some(("file", folder)) if folder.starts_with('/') => Self::in_folder(Path::new(folder)),
            Some(("s3", place)) if !place.starts_with('/') && !place.is_empty() => {
                let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
                let root = Self::new(s3(bucket).map_err(Fault::Refused)?, format!("s3://{bucket}"));
                Ok(root.below(prefix.trim_matches('/')))
            }
            _ => Err(Fault::Refused(format!("`{url}` is neither file:///FOLDER nor s3://BUCKET/PREFIX"))),
        }
    }

    pub(crate) fn in_folder(folder: &Path) -> Result<Self, Fault> {
        let failed = |why: String| Fault::Unavailable(format!("cannot use {}: {why}", folder.display()));
        std::fs::create_dir_all(folder).map_err(|error| failed(error.to_string()))?;
        let store = LocalFileSystem::new_with_prefix(folder).map_err(|error| failed(root_cause(&error)))?;
        Ok(Self::new(store.with_fsync(true), folder.display().to_string()))
    }

    pub(crate) fn new(store: impl ObjectStore, url: String) -> Self {
        Self { store: Arc::new(store), url }
    }

    pub(crate) fn below(&self, prefix: &str) -> Self {
        let url = format!("{}/{prefix}", self.url).trim_end_matches('/').to_owned();
        Self::new(PrefixStore::new(self.store.clone(), prefix), url)
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn fault(&self, verb: &str, error: &Error) -> Fault {
        let why = text::clipped(&text::printable(&root_cause(error).replace('\n', " ")), 400);
        let message = format!("cannot {verb} {}: {why}", self.url);
        match error {
            // A missing blob is no error here, so what was not found is the bucket.
            Error::PermissionDenied { .. } | Error::Unauthenticated { .. } | Error::NotFound { .. } => {
                Fault::Refused(message)
            }
            _ => Fault::Unavailable(message),
        }
    }

    fn found<T>(&self, read: Result<T, Error>) -> Result<Option<T>, Fault> {
        match read {
            Ok(found) => Ok(Some(found)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.fault("read from", &error)),
        }
    }

    /// It appears whole or not at all, and is durable on return.
    pub(crate) async fn put(&self, name: &str, contents: Bytes) -> Result<(), Fault> {
        self.store.put(&name.into(), contents.into()).await.map(drop).map_err(|error| self.fault("write to", &error))
    }

    pub(crate) async fn put_in_parts(&self, name: &str) -> Result<WriteMultipart, Fault> {
        let upload = self.store.put_multipart(&name.into()).await;
        upload.map(WriteMultipart::new).map_err(|error| self.fault("write to", &error))
    }

    pub(crate) async fn get(&self, name: &str) -> Result<Option<Bytes>, Fault> {
        self.found(async { self.store.get(&name.into()).await?.bytes().await }.await)
    }

    /// What it has of `range`, which must begin inside it, and its whole size.
    pub(crate) async fn get_part(&self, name: &str, range: Range<u64>) -> Result<Option<(Bytes, u64)>, Fault> {
        let reading = async {
            let found = self.store.get_opts(&name.into(), GetOptions::new().with_range(Some(range))).await?;
            let size = found.meta.size;
            Ok((found.bytes().await?, size))
        };
        self.found(reading.await)
    }

    pub(crate) async fn size(&self, name: &str) -> Result<Option<u64>, Fault> {
        self.found(self.store.head(&name.into()).await.map(|meta| meta.size))
    }

    pub(crate) async fn list(&self) -> Result<Vec<ObjectMeta>, Fault> {
        self.store.list(None).try_collect().await.map_err(|error| self.fault("list", &error))
    }

    pub(crate) async fn delete(&self, names: Vec<String>) -> Result<(), Fault> {
        let mut deletions = self.store.delete_stream(stream::iter(names).map(|name| Ok(Name::from(name))).boxed());
        while let Some(deletion) = deletions.next().await {
            match deletion {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => return Err(self.fault("delete from", &error)),
            }
        }
        Ok(())
    }
}

fn s3(bucket: &str) -> Result<impl ObjectStore, String> {
    let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let has = |settings: &[Setting]| settings.iter().all(|setting| builder.get_config_value(setting).is_some());
    // Without any of these, the library would go and ask the cloud's metadata address.
    let ways: [&[Setting]; 5] = [
        &[Setting::AccessKeyId, Setting::SecretAccessKey],
        &[Setting::WebIdentityTokenFile, Setting::RoleArn],
        &[Setting::ContainerCredentialsFullUri, Setting::ContainerAuthorizationTokenFile],
        &[Setting::ContainerCredentialsRelativeUri],
        &[Setting::MetadataEndpoint],
    ];
    if !ways.into_iter().any(has) {
        return Err("S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give it a role".into());
    }
    let endpoint = [Setting::S3Endpoint, Setting::Endpoint].iter().find_map(|key| builder.get_config_value(key));
    // It fails if one is installed already, which is as good.
    let _ = crate::tls_provider().install_default();
    builder
        .with_allow_http(endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")))
        .with_config(Setting::Client(ClientConfigKey::Timeout), "60s")
        // The leader tries again by itself, and meanwhile says what is wrong.
        .with_retry(RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(5), ..RetryConfig::default() })
        .build()
        .map_err(|error| format!("cannot use S3: {}", root_cause(&error)))
}
