//! A mock HTTP server on loopback.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

pub struct Server {
    pub url: String,
    request_heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `handle_request` receives the request head, and the number of earlier requests with the same request line.
    pub fn start(handle_request: impl Fn(&str, usize, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), request_heads: Arc::default() };
        let request_heads = server.request_heads.clone();
        let handle_connection = Arc::new(move |mut stream: TcpStream| {
            let head = read_head(&stream);
            let mut heads = request_heads.lock().unwrap();
            let attempt_index = heads.iter().filter(|other| other.lines().next() == head.lines().next()).count();
            heads.push(head.clone());
            drop(heads);
            handle_request(&head, attempt_index, &mut stream);
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let handle_connection = handle_connection.clone();
                std::thread::spawn(move || handle_connection(stream));
            }
        });
        server
    }

    /// The request line of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.request_heads().iter().map(|head| head.lines().next().unwrap_or_default().to_owned()).collect()
    }

    /// The request line and headers of each request so far.
    pub fn request_heads(&self) -> Vec<String> {
        self.request_heads.lock().unwrap().clone()
    }
}

/// Reads the request line and headers. It is unbuffered, so that the body remains in `stream`.
pub fn read_head(mut stream: &TcpStream) -> String {
    let mut head = Vec::new();
    let mut byte = [0];
    while !head.ends_with(b"\r\n\r\n") && stream.read_exact(&mut byte).is_ok() {
        head.extend(byte);
    }
    String::from_utf8_lossy(&head).trim_end().replace("\r\n", "\n")
}

pub fn read_body(head: &str, stream: &mut TcpStream) -> Vec<u8> {
    let mut body = vec![0; find_header(head, "content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).unwrap();
    body
}

pub fn find_header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let mut headers = head.lines().skip(1).filter_map(|line| line.split_once(": "));
    headers.find(|(candidate, _)| candidate.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// Returns the request target, including its query.
pub fn get_request_path(head: &str) -> &str {
    head.split(' ').nth(1).unwrap()
}

pub fn send_response(stream: &mut TcpStream, status: u16, body: &[u8]) {
    send_response_with_headers(stream, status, &[], body);
}

pub fn send_response_with_headers(stream: &mut TcpStream, status: u16, headers: &[&str], body: &[u8]) {
    write_head(stream, status, headers, body.len());
    let _ = stream.write_all(body);
}

/// Announces all of `body`, but sends only its first `length` bytes.
pub fn send_partial_body(stream: &mut TcpStream, body: &[u8], length: usize) {
    write_head(stream, 200, &[], body.len());
    let _ = stream.write_all(&body[..length]);
}

fn write_head(stream: &mut TcpStream, status: u16, headers: &[&str], content_length: usize) {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {content_length}\r\nConnection: close\r\n\r\n");
    let _ = stream.write_all(head.as_bytes());
}
