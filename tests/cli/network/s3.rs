//! S3 caches, against a mock that also stands in for STS, SSO and the metadata service. Signatures are not verified here.

use super::fixtures::run_with_env;
use crate::support::{Project, Run, http::*};
use std::{
    collections::{BTreeMap, HashMap},
    net::TcpStream,
    sync::Mutex,
};
use url::Url;

const REGION: &str = "eu-west-3";
const BUCKET_URL: &str = "s3://bucket/a&b";
const PAGE_SIZE: usize = 2;
const ACCESS_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "ENVIRONMENT"), ("AWS_SECRET_ACCESS_KEY", "secret")];

type Objects = BTreeMap<String, Vec<u8>>;

struct Fixture {
    project: Project,
    server: Server,
    public_key: String,
}

impl Fixture {
    fn new() -> Self {
        let objects = Mutex::default();
        let server = Server::start(move |head, _, stream| handle_request(&objects, head, stream));
        let project = Project::with_seed();
        let public_key = project.write_stage("touch $out/x", "").run("key generate k").assert_success().stdout;
        project.run("realise t/x").assert_success();
        Self { project, server, public_key }
    }

    /// Points every AWS endpoint at the mock. It is also the HTTPS proxy, so that no request can leave loopback.
    fn run_in(&self, project: &Project, arguments: &str, variables: &[(&str, &str)]) -> Run {
        let endpoints = ["AWS_ENDPOINT_URL", "AWS_SSO_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "https_proxy"]
            .map(|name| (name, &*self.server.url));
        run_with_env(project, arguments, &[&endpoints, variables].concat())
    }

    fn push_output(&self, variables: &[(&str, &str)]) -> Run {
        self.run_in(&self.project, &format!("push t/x --key k.key --to {BUCKET_URL}"), variables)
    }

    fn count_requests(&self, text: &str) -> usize {
        self.server.requests().iter().filter(|line| line.contains(text)).count()
    }

    #[track_caller]
    fn assert_push_uses_key(&self, variables: &[(&str, &str)], access_key: &str) {
        self.push_output(variables).assert_success();
        assert_eq!(self.count_requests(&format!("X-Amz-Credential={access_key}")), self.count_requests("/bucket/"));
    }
}

fn format_json_credentials(access_key: &str, expiration: &str) -> String {
    format!(
        r#"{{"Version": 1, "Code": "Success", "AccessKeyId": "{access_key}", "SecretAccessKey": "secret", "Token": "t", "Expiration": "{expiration}"}}"#
    )
}

fn handle_request(objects: &Mutex<Objects>, head: &str, stream: &mut TcpStream) {
    let body = read_body(head, stream);
    let method = head.split(' ').next().unwrap();
    let url = Url::parse(&format!("http://mock{}", get_request_path(head))).unwrap();
    let query: HashMap<_, _> = url.query_pairs().into_owned().collect();
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8().unwrap();
    let Some(key) = path.strip_prefix("/bucket/") else {
        return handle_credential_request(&path, &String::from_utf8_lossy(&body), stream);
    };
    let access_denied = b"<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code><Message>x</Message></Error>";
    let Some(credential) = query.get("X-Amz-Credential") else { return send_response(stream, 403, access_denied) };
    if credential.starts_with("REVOKED") {
        return send_response(stream, 403, b"<Error><Code>InvalidAccessKeyId</Code></Error>");
    }
    if !credential.contains(REGION) {
        return send_response_with_headers(stream, 301, &[&format!("x-amz-bucket-region: {REGION}")], b"");
    }
    if credential.starts_with("RESTRICTED") && key.contains("/roots/") {
        return send_response(stream, 403, access_denied);
    }
    let mut objects = objects.lock().unwrap();
    match method {
        "PUT" => {
            objects.insert(key.into(), body);
            send_response(stream, 200, b"");
        }
        "DELETE" => {
            objects.remove(key);
            send_response(stream, 204, b"");
        }
        _ if key.is_empty() => {
            send_response(stream, 200, format_listing(&objects, query.get("continuation-token")).as_bytes())
        }
        _ => match objects.get(key) {
            Some(content) => send_response(stream, 200, content),
            // S3's response to a client without `s3:ListBucket`.
            None => send_response(stream, 403, access_denied),
        },
    }
}

fn handle_credential_request(path: &str, body: &str, stream: &mut TcpStream) {
    let response = match path {
        "/" if body.contains("WebIdentityToken=valid") => {
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
             <AccessKeyId>WEBIDENTITY</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>\
             <SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>\
             </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
                .into()
        }
        "/" if body.contains("WebIdentityToken=") => return send_response(stream, 400, b""),
        "/" => r#"{"roleCredentials": {"accessKeyId": "SSO", "secretAccessKey": "secret", "sessionToken": "t", "expiration": 32472144000000}}"#.into(),
        "/latest/meta-data/iam/security-credentials/role" => {
            format_json_credentials("INSTANCE", "2999-01-01T00:00:00Z")
        }
        _ => "role".into(),
    };
    send_response(stream, 200, response.as_bytes());
}

/// The continuation token is the last key of the previous page, so it also needs XML escaping.
fn format_listing(objects: &Objects, token: Option<&String>) -> String {
    let page: Vec<_> = objects.iter().filter(|(key, _)| Some(*key) > token).take(PAGE_SIZE).collect();
    let mut xml = format!("<IsTruncated>{}</IsTruncated>", page.len() == PAGE_SIZE);
    for (key, content) in &page {
        let size = content.len();
        xml += &format!(
            "<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2020-01-01T00:00:00.000Z</LastModified></Contents>"
        );
    }
    if let Some((key, _)) = page.last() {
        xml += &format!("<NextContinuationToken>{key}</NextContinuationToken>");
    }
    format!(
        r#"<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{}</ListBucketResult>"#,
        xml.replace('&', "&amp;")
    )
}

#[test]
fn a_bucket_in_another_region_that_hides_misses_is_pushed_to_and_pruned() {
    let fixture = Fixture::new();
    fixture.assert_push_uses_key(&ACCESS_KEYS, "ENVIRONMENT");
    assert_eq!(fixture.count_requests("us-east-1"), 1);
    let prune = format!("prune --json {BUCKET_URL} --max-size 0");
    let report = fixture.run_in(&fixture.project, &prune, &ACCESS_KEYS).assert_success().parse_json();
    assert_eq!(report["dropped"], serde_json::json!(["t/x"]));
    assert!(fixture.count_requests("DELETE /bucket/a%26b/records/") >= 2);
}

#[test]
fn prune_does_not_treat_a_forbidden_root_as_missing() {
    let fixture = Fixture::new();
    fixture.push_output(&ACCESS_KEYS).assert_success();
    let prune = format!("prune {BUCKET_URL} --max-size 1G");
    let variables = [("AWS_ACCESS_KEY_ID", "RESTRICTED"), ACCESS_KEYS[1]];
    fixture.run_in(&fixture.project, &prune, &variables).assert_exit(1, &["403 Forbidden for roots/"]);
    assert_eq!(fixture.count_requests("DELETE /bucket/a%26b/records/"), 0);
}

#[test]
fn a_project_cannot_use_the_aws_identity_without_consent() {
    let fixture = Fixture::new();
    fixture.push_output(&ACCESS_KEYS).assert_success();
    let signed_count = fixture.count_requests("X-Amz-Credential");
    let client = Project::new();
    client.write_stage("touch $out/x", "").write("tcstore.toml", format!("cache.from = ['{BUCKET_URL}']"));
    let realise = format!("realise --no-build t/x --trust {}", fixture.public_key);
    fixture.run_in(&client, &realise, &ACCESS_KEYS).assert_exit(1, &["a bucket that only the project names"]);
    assert_eq!(fixture.count_requests("X-Amz-Credential"), signed_count);
    client.write(".config/tcstore/tcstore.toml", format!("cache.from = ['{BUCKET_URL}/']"));
    fixture.run_in(&client, &realise, &ACCESS_KEYS).assert_success();
}

#[test]
fn missing_and_rejected_credentials_are_named() {
    let fixture = Fixture::new();
    fixture.push_output(&[]).assert_exit(1, &["HTTP status 403", "no AWS credentials were found"]);
    let prune = format!("prune {BUCKET_URL} --max-size 0");
    fixture.run_in(&fixture.project, &prune, &[]).assert_exit(1, &["no AWS credentials were found"]);
    fixture.push_output(&[("AWS_ACCESS_KEY_ID", "REVOKED"), ACCESS_KEYS[1]]).assert_exit(1, &["InvalidAccessKeyId"]);
}

#[test]
fn the_metadata_service_is_contacted_only_on_request() {
    let fixture = Fixture::new();
    fixture.push_output(&[]).assert_exit(1, &["TCSTORE_AWS_METADATA=1"]);
    assert_eq!(fixture.count_requests("/latest/"), 0);
    Fixture::new().assert_push_uses_key(&[("TCSTORE_AWS_METADATA", "1")], "INSTANCE");
}

#[test]
fn a_web_identity_token_is_exchanged_for_credentials() {
    let fixture = Fixture::new();
    let variables = [("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/r"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")];
    fixture.project.write("token", "expired");
    fixture.push_output(&variables).assert_exit(1, &["cannot load AWS credentials"]);
    fixture.project.write("token", "valid\n");
    fixture.assert_push_uses_key(&variables, "WEBIDENTITY");
    assert_eq!(fixture.count_requests("POST /"), 2);
}

#[test]
fn a_named_profile_provides_keys_and_a_region() {
    let fixture = Fixture::new();
    fixture.project.write(".aws/config", format!("[profile p]\nregion = {REGION}"));
    fixture
        .project
        .write(".aws/credentials", "[p] # comment\naws_access_key_id=PROFILE\naws_secret_access_key = secret");
    fixture.assert_push_uses_key(&[("AWS_PROFILE", "p"), ("AWS_ACCESS_KEY_ID", "")], "PROFILE");
    assert_eq!(fixture.count_requests("us-east-1"), 0);
}

#[test]
fn a_single_sign_on_session_is_exchanged_for_credentials() {
    let fixture = Fixture::new();
    let config =
        "[default]\nsso_start_url = start\nsso_region = eu-west-3\nsso_account_id = 123456789012\nsso_role_name = r";
    fixture.project.write(".aws/config", config);
    fixture.push_output(&[]).assert_exit(1, &["cannot load AWS credentials", "aws sso login"]);
    // The file name is the SHA-1 of `sso_start_url`.
    let session = r#"{"accessToken": "t", "expiresAt": "2999-01-01T00:00:00Z"}"#;
    fixture.project.write(".aws/sso/cache/2b020927d3c6eb407223a1baa3d6ce3597a3f88d.json", session);
    fixture.assert_push_uses_key(&[], "SSO");
}

#[test]
fn a_credential_process_runs_again_only_when_its_credentials_expire() {
    let fixture = Fixture::new();
    let project = &fixture.project;
    project.write(".aws/config", "[default]\ncredential_process = sh \"print credentials.sh\"");
    project.write("print credentials.sh", "echo session expired >&2; exit 3");
    fixture.push_output(&[]).assert_exit(1, &["session expired", "cannot load AWS credentials"]);

    project.write("first.json", format_json_credentials("PROCESS", "2020-01-01T00:00:00Z"));
    project.write("next.json", format_json_credentials("PROCESS", "2999-01-01T00:00:00Z"));
    project
        .write("print credentials.sh", "if [ -e runs ]; then cat next.json; else cat first.json; fi; echo run >> runs");
    fixture.assert_push_uses_key(&[], "PROCESS");
    assert_eq!(project.read("runs"), "run\nrun\n");
}
