//! Proxies, throttling, regions and profiles, against servers that the tests start on loopback.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead;
use serde_json::json;

use crate::run::{FRIDAY, Folder, NETWORK, lines};
use crate::server::Server;

fn refusing() -> Server {
    Server::new(|_| ("403 Forbidden", "<Error><Code>AccessDenied</Code></Error>".into()))
}

/// A folder whose commands take `aws` for every AWS service.
fn folder_with(aws: &Server) -> Folder {
    let mut folder = Folder::new();
    for (name, value) in [
        ("AWS_ENDPOINT_URL", aws.url.as_str()),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("NO_PROXY", "127.0.0.1"),
    ] {
        set(&mut folder, name, value);
    }
    folder
}

fn set(folder: &mut Folder, name: &'static str, value: &str) {
    folder.environment.push((name, Some(value.into())));
}

fn use_proxy(folder: &mut Folder, proxy: &Server) {
    set(folder, "HTTP_PROXY", &proxy.url);
    set(folder, "HTTPS_PROXY", &proxy.url);
    set(folder, "NO_PROXY", "example.com");
}

fn use_profile(folder: &mut Folder, settings: &str) {
    folder.write("aws-config", format!("[default]\n{settings}"));
    folder
        .environment
        .extend(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, None)));
    let home = folder.path("").display().to_string();
    set(folder, "HOME", &home);
    set(folder, "AWS_CONFIG_FILE", "aws-config");
}

/// Plays a deployment with one chat sink, whose webhook is at `hook`.
fn deployment(hook: String) -> Server {
    let sink = json!({"name": "chat", "type": "slack", "target": "/hook"});
    let data = json!({"accounts": [], "sinks": [sink], "event_queue": "", "dead_letter_queue": ""});
    let item = json!({"body": {"S": json!({"format": 1, "data": data}).to_string()}});
    Server::new(move |_| {
        ("200 OK", json!({"Item": item, "Parameter": {"Value": hook}}).to_string())
    })
}

#[test]
fn the_sdk_goes_through_the_proxy_unless_no_proxy_names_the_host() {
    let aws = refusing();
    let proxy = refusing();
    let mut folder = folder_with(&aws);
    use_proxy(&mut folder, &proxy);
    let command = "doctor --state s3://acme-state/";
    folder.run(command).says(1, "AccessDenied");
    assert_eq!((aws.count(""), proxy.count(&format!("GET {}/acme-state", aws.url))), (0, 1));

    set(&mut folder, "AWS_ENDPOINT_URL", &aws.url.replace("http:", "https:"));
    folder.run(command).says(1, "listing failed");
    assert!(proxy.count("CONNECT 127.0.0.1:") > 0);
    assert_eq!(aws.count(""), 0);

    set(&mut folder, "AWS_ENDPOINT_URL", &aws.url);
    set(&mut folder, "NO_PROXY", "example.com, 127.0.0.1");
    folder.run(command).says(1, "AccessDenied");
    assert_eq!(aws.count("GET /acme-state"), 1);
}

#[test]
fn a_profiles_role_and_calls_without_the_sdk_go_through_the_proxy() {
    let aws = refusing();
    let proxy = refusing();
    let mut folder = folder_with(&aws);
    use_proxy(&mut folder, &proxy);
    assert_eq!(folder.run("scan --state states").status, 1);
    assert!(proxy.count("Action=GetCallerIdentity") > 0);

    let keys = "[profile keys]\naws_access_key_id = test\naws_secret_access_key = test";
    let role = "role_arn = arn:aws:iam::123456789012:role/read\nsource_profile = keys";
    use_profile(&mut folder, &format!("{role}\n{keys}"));
    assert_eq!(folder.run("doctor --state s3://acme-state/").status, 1);
    assert!(proxy.count("Action=AssumeRole") > 0);
    assert_eq!(aws.count(""), 0);
}

#[test]
fn the_machines_own_credentials_never_go_through_the_proxy() {
    for variable in ["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_EC2_METADATA_SERVICE_ENDPOINT"] {
        let metadata = Server::new(|request| {
            let keys = json!({"Code": "Success", "AccessKeyId": "FROMHOST", "SecretAccessKey": "test",
                              "Token": "test", "Expiration": "2100-01-01T00:00:00Z"});
            let is_for_keys = request.starts_with("GET / ") || request.contains("/word ");
            let body = if is_for_keys { keys.to_string() } else { "word".into() };
            ("200 OK\r\nx-aws-ec2-metadata-token-ttl-seconds: 600", body)
        });
        let proxy = refusing();
        let mut folder = folder_with(&refusing());
        use_proxy(&mut folder, &proxy);
        use_profile(&mut folder, "");
        set(&mut folder, variable, &metadata.url);
        if variable.contains("EC2") {
            set(&mut folder, "AWS_EC2_METADATA_DISABLED", "false");
        }
        folder.run("doctor --state s3://acme-state/").says(1, "AccessDenied");
        assert_eq!((proxy.count(""), proxy.count("Credential=FROMHOST/")), (1, 1), "{variable}");
    }
}

#[test]
fn a_profile_from_aws_login_uses_its_cached_session() {
    let aws = refusing();
    let mut folder = folder_with(&aws);
    let session = "arn:aws:iam::123456789012:user/oncall";
    use_profile(&mut folder, &format!("login_session = {session}"));
    let digest = ring::digest::digest(&ring::digest::SHA256, session.as_bytes());
    let name: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let keys = json!({"accessKeyId": "FROMLOGIN", "secretAccessKey": "test", "sessionToken": "test",
                      "accountId": "123456789012", "expiresAt": "2100-01-01T00:00:00Z"});
    let cached = json!({"accessToken": keys, "tokenType": "aws_sigv4", "refreshToken": "test",
                        "idToken": "test", "clientId": "test", "dpopKey": "test"});
    folder.write(&format!(".aws/login/cache/{name}.json"), cached.to_string());
    folder.run("doctor --state s3://acme-state/").says(1, "AccessDenied");
    assert_eq!(aws.count("Credential=FROMLOGIN/"), 1);
}

#[test]
fn a_webhook_gets_a_user_agent_and_a_tables_arn_gives_the_region() {
    let hook = Server::new(|_| ("200 OK", "ok".into()));
    let aws = deployment(hook.url.clone());
    let table = "arn:aws:dynamodb:eu-west-1:123456789012:table/driftwire";
    let run = folder_with(&aws).run(&format!("alert-test --ledger dynamodb://{table}"));
    assert_eq!(run.says(0, "").stdout, "chat: sent\n");
    assert_eq!(hook.count("user-agent: driftwire/"), 1);
    assert_eq!([aws.count("/eu-west-1/dynamodb/"), aws.count("/eu-west-1/ssm/")], [1, 1]);
}

#[test]
fn a_webhook_goes_through_the_proxy() {
    let hook = refusing();
    let proxy = refusing();
    let mut folder = folder_with(&deployment(hook.url.replace("http:", "https:")));
    set(&mut folder, "HTTPS_PROXY", &proxy.url);
    set(&mut folder, "HTTP_PROXY", "");
    set(&mut folder, "NO_PROXY", "example.com");
    folder.run("alert-test --ledger dynamodb://driftwire").says(1, "cannot be reached");
    assert_eq!((hook.count(""), proxy.count("CONNECT 127.0.0.1:")), (0, 1));
}

#[test]
fn backfill_goes_on_after_more_throttling_than_the_sdk_retries() {
    let mut record = lines(FRIDAY)[0]["detail"].clone();
    record["eventTime"] = jiff::Timestamp::now().to_string().into();
    let mut calls = 0;
    let aws = Server::new(move |_| {
        calls += 1;
        match calls {
            1 => ("200 OK", json!({"Events": [], "NextToken": "second"}).to_string()),
            2..=5 => ("400 Bad Request", json!({"__type": "ThrottlingException"}).to_string()),
            _ => {
                ("200 OK", json!({"Events": [{"CloudTrailEvent": record.to_string()}]}).to_string())
            }
        }
    });
    let run = folder_with(&aws).run("backfill --since 1d --state states --format json");
    assert_eq!(run.says(2, "1 record").field("kind"), ["added"]);
    assert_eq!(aws.count("second"), 5);
}

const DATA_KEY: [u8; 32] = [7; 32];

/// The network's state, as OpenTofu's `aws_kms` key provider encrypts it.
fn encrypted_state() -> String {
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_256_GCM, &DATA_KEY).unwrap());
    let mut data = NETWORK.as_bytes().to_vec();
    let nonce = aead::Nonce::assume_unique_for_key([0; 12]);
    key.seal_in_place_append_tag(nonce, aead::Aad::empty(), &mut data).unwrap();
    let meta = BASE64_STANDARD.encode(r#"{"ciphertext_blob": "AQID"}"#);
    let data = BASE64_STANDARD.encode([&[0; 12], &data[..]].concat());
    json!({"meta": {"key_provider.aws_kms.main": meta}, "encrypted_data": data, "encryption_version": "v0"})
        .to_string()
}

fn kms_in_ireland(request: &str) -> (&'static str, String) {
    if request.contains("/eu-west-1/kms/") {
        ("200 OK", json!({"Plaintext": BASE64_STANDARD.encode(DATA_KEY)}).to_string())
    } else {
        ("400 Bad Request", json!({"__type": "AccessDeniedException"}).to_string())
    }
}

#[test]
fn a_kms_key_is_called_in_a_listed_region() {
    let aws = Server::new(kms_in_ireland);
    let mut folder = folder_with(&aws);
    folder.write("states/network.tfstate", encrypted_state());
    let advice = "tried us-east-1; for a key in another region, set DRIFTWIRE_KMS_REGIONS";
    folder.replay("friday.jsonl").says(1, "AccessDeniedException").says(1, advice);
    set(&mut folder, "DRIFTWIRE_KMS_REGIONS", "eu-west-2, eu-west-1");
    folder.replay("friday.jsonl").says(2, "2 states: 4 findings");
}

#[test]
fn a_kms_key_is_called_in_the_region_of_its_states_bucket() {
    let aws = Server::new(|request| {
        let object = "<Contents><Key>a.tfstate</Key><ETag>1</ETag><Size>1</Size></Contents>";
        if request.starts_with("POST") {
            kms_in_ireland(request)
        } else if !request.contains("/eu-west-1/s3/") {
            ("301 Moved Permanently\r\nx-amz-bucket-region: eu-west-1", String::new())
        } else if request.contains("list-type") {
            ("200 OK", format!("<ListBucketResult>{object}</ListBucketResult>"))
        } else {
            ("200 OK", encrypted_state())
        }
    });
    folder_with(&aws)
        .run("replay --state s3://acme-state/ --format json friday.jsonl")
        .says(2, "1 state");
    assert_eq!(aws.count("/kms/"), 1);
}
