//! Makes calls to moto, the AWS emulator that `make test` starts. It does not check signatures.

use std::io::{Read, Write};
use std::net::TcpStream;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// Creates an S3 bucket, or an object if the path is `BUCKET/KEY`.
pub fn put(path: &str, body: &str) {
    send(&format!("PUT /{path}"), "", body);
}

/// Makes any S3 request, such as `HEAD /BUCKET/KEY`, and returns the whole response.
pub fn s3(request: &str, headers: &str, body: &str) -> String {
    let caller =
        "Authorization: AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/s3/aws4_request\r\n";
    send(request, &format!("{headers}{caller}"), body)
}

/// Makes an EC2 or IAM call, written as `Action Name=value ...`, and returns the XML response.
pub fn call(service: &str, words: &str) -> String {
    let encode = |word: &str| {
        let (name, value) = word.split_once('=').unwrap_or(("Action", word));
        format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
    };
    let version = if service == "iam" { "2010-05-08" } else { "2016-11-15" };
    let body: Vec<_> = words.split(' ').map(encode).chain([format!("Version={version}")]).collect();
    let headers = format!(
        "Content-Type: application/x-www-form-urlencoded\r\n\
         Authorization: AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/{service}/aws4_request\r\n"
    );
    send("POST /", &headers, &body.join("&"))
}

/// Calls a service that has a JSON API. `target` is the `X-Amz-Target` header.
pub fn post(service: &str, target: &str, body: serde_json::Value) {
    let headers = format!(
        "Content-Type: application/x-amz-json-1.0\r\nX-Amz-Target: {target}\r\n\
         Authorization: AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/{service}/aws4_request\r\n"
    );
    send("POST /", &headers, &body.to_string());
}

/// Returns the text of the first XML element with this name.
#[track_caller]
pub fn element(xml: &str, name: &str) -> String {
    let (_, rest) = xml.split_once(&format!("<{name}>")).expect(xml);
    rest.split('<').next().unwrap().into()
}

fn send(request: &str, headers: &str, body: &str) -> String {
    let endpoint = std::env::var("AWS_ENDPOINT_URL").unwrap_or_default();
    let port =
        endpoint.strip_prefix("http://127.0.0.1:").expect("these tests need moto: run `make test`");
    let mut stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    let common_headers =
        format!("Host: 127.0.0.1:{port}\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream, "{request} HTTP/1.1\r\n{headers}{common_headers}\r\n\r\n{body}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    response
}
