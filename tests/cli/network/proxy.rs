//! Proxy selection from the environment.

use super::fixtures::*;
use crate::support::http::*;
use std::{
    io::{Read, Write},
    net::TcpListener,
};

fn start_content_server() -> Server {
    Server::start(|_, _, stream| send_response(stream, 200, CONTENT))
}

#[test]
fn the_scheme_and_no_proxy_select_the_route() {
    for (variable, no_proxy, expects_proxy) in [
        ("http_proxy", "", true),
        ("ALL_PROXY", "10.0.0.0/8", true),
        ("https_proxy", "", false),
        ("HTTP_PROXY", "", false),
        ("http_proxy", "other,127.0.0.0/8", false),
        ("all_proxy", "*", false),
    ] {
        let origin = start_content_server();
        let proxy = start_content_server();
        let project = create_fetch_project(&origin.url, &["good"]);
        run_with_env(&project, "realise t/x", &[(variable, &proxy.url), ("no_proxy", no_proxy)]).assert_success();
        let request_counts = [proxy.requests().len(), origin.requests().len()];
        assert_eq!(request_counts, if expects_proxy { [1, 0] } else { [0, 1] }, "{variable}, no_proxy={no_proxy}");
    }
}

#[test]
fn an_invalid_proxy_is_an_error_and_not_a_direct_connection() {
    let origin = start_content_server();
    let project = create_fetch_project(&origin.url, &["good"]);
    let proxy_url = add_password(&origin.url).replace("http:", "ftp:");
    let run = run_with_env(&project, "realise t/x", &[("all_proxy", &proxy_url)]);
    assert_password_is_hidden(&project, &run.assert_exit(1, &["all_proxy is not a valid proxy URL"]));
    assert!(origin.requests().is_empty());
}

#[test]
fn a_socks5_proxy_is_used() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("socks5://{}", listener.local_addr().unwrap());
    let proxy = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        // RFC 1928: a greeting with one authentication method, then a CONNECT request for an IPv4 address.
        stream.read_exact(&mut [0; 3]).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        let mut request = [0; 10];
        stream.read_exact(&mut request).unwrap();
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        read_head(&stream);
        send_response(&mut stream, 200, CONTENT);
        request
    });
    let origin = start_content_server();
    run_with_env(&create_fetch_project(&origin.url, &["good"]), "realise t/x", &[("all_proxy", &proxy_url)])
        .assert_success();
    assert!(origin.requests().is_empty());
    assert_eq!(proxy.join().unwrap()[..8], [5, 1, 0, 1, 127, 0, 0, 1]);
}
