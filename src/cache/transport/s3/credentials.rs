//! Loads AWS credentials at the first request, and reloads them before they expire.

use super::context::block_on;
use crate::model::Diagnostic;
use anyhow::Result;
use parking_lot::Mutex;
use reqsign_aws_core::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider, ECSCredentialProvider,
    IMDSv2CredentialProvider, ProcessCredentialProvider, SharedConfig,
};
use reqsign_core::{Context, ProvideCredential, ProvideCredentialDyn, SigningCredential};

/// Setting this to `1` allows requests to the ECS and EC2 metadata services.
pub const METADATA_VARIABLE: &str = "TCSTORE_AWS_METADATA";

enum CredentialState {
    Unloaded,
    /// `None` if no source of credentials is configured.
    Loaded(Option<Credential>),
    /// Retained so that concurrent requests do not each repeat a failing `credential_process` or STS call.
    Failed(String),
}

pub struct CredentialCache {
    context: Context,
    state: Mutex<CredentialState>,
}

impl CredentialCache {
    pub fn new(context: Context) -> Self {
        Self { context, state: Mutex::new(CredentialState::Unloaded) }
    }

    /// Whether loading has found that no source of credentials is configured.
    pub fn is_anonymous(&self) -> bool {
        matches!(*self.state.lock(), CredentialState::Loaded(None))
    }

    pub fn get_credentials(&self) -> Result<Option<rusty_s3::Credentials>> {
        let mut state = self.state.lock();
        let needs_loading = match &*state {
            CredentialState::Unloaded => true,
            CredentialState::Loaded(credential) => credential.as_ref().is_some_and(|credential| !credential.is_valid()),
            CredentialState::Failed(_) => false,
        };
        if needs_loading {
            *state = match block_on(load_credential(&self.context)) {
                Ok(credential) => CredentialState::Loaded(credential),
                Err(error) => CredentialState::Failed(format!("cannot load AWS credentials: {error:#}")),
            };
        }
        match &*state {
            CredentialState::Loaded(Some(credential)) => Ok(Some(convert_credential(credential.clone()))),
            CredentialState::Unloaded | CredentialState::Loaded(None) => Ok(None),
            CredentialState::Failed(message) => Err(Diagnostic::failure(message)
                .hint("check AWS_PROFILE and ~/.aws/config; for single sign-on, run `aws sso login`")
                .into()),
        }
    }
}

/// Tries the sources in the order of `reqsign`'s default chain. That chain ignores an error from its later sources and
/// continues with another identity, so those sources are called individually.
async fn load_credential(context: &Context) -> reqsign_core::Result<Option<Credential>> {
    let allows_metadata = context.env_var(METADATA_VARIABLE).is_some_and(|value| value == "1");
    let mut chain = DefaultCredentialProvider::builder();
    if !allows_metadata {
        chain = chain.no_ecs().no_imds();
    }
    // A role may use any source for its base credentials, and the chain reports a role's errors.
    if SharedConfig::new().load(context).await?.get("role_arn").is_some() {
        return chain.build().provide_credential(context).await;
    }
    let mut providers: Vec<Box<dyn ProvideCredentialDyn<Credential = Credential>>> = vec![
        Box::new(chain.no_web_identity().no_process().no_ecs().no_imds().build()),
        Box::new(AssumeRoleWithWebIdentityCredentialProvider::new()),
        Box::new(ProcessCredentialProvider::new()),
    ];
    if allows_metadata {
        providers.push(Box::new(ECSCredentialProvider::new()));
        providers.push(Box::new(IMDSv2CredentialProvider::new()));
    }
    for provider in providers {
        if let Some(credential) = provider.provide_credential_dyn(context).await? {
            return Ok(Some(credential));
        }
    }
    Ok(None)
}

fn convert_credential(credential: Credential) -> rusty_s3::Credentials {
    let Credential { access_key_id, secret_access_key, session_token, .. } = credential;
    match session_token {
        Some(token) => rusty_s3::Credentials::new_with_token(access_key_id, secret_access_key, token),
        None => rusty_s3::Credentials::new(access_key_id, secret_access_key),
    }
}
