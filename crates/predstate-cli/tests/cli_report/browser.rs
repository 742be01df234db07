//! A headless chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    _profile: TempDir,
}

/// What happened while a page loaded.
pub struct Visit {
    /// What it asked for, beyond itself.
    pub requests: Vec<Value>,
    /// Everything that reached the console.
    pub messages: Vec<Value>,
}

impl Browser {
    /// Starts `$CHROMIUM`, or else the `chromium` on the path.
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // Chromium reads commands from descriptor 3 and answers on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null"#, "sh"])
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, replies, session: None, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Loads a file in a window of the given width.
    pub fn visit(&mut self, page: &Path, width: u32) -> Visit {
        let url = format!("file://{}", page.display());
        let window =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", window);
        self.events.clear();
        self.call("Page.navigate", json!({ "url": url }));
        self.evaluate(
            "new Promise(done => document.readyState == 'complete' ? done() : onload = done)",
        );
        let named = |methods: &[&str]| -> Vec<Value> {
            let events = self.events.iter();
            events
                .filter(|event| methods.iter().any(|own| event["method"] == *own))
                .cloned()
                .collect()
        };
        let mut requests = named(&["Network.requestWillBeSent"]);
        requests.retain(|event| event["params"]["type"] != "Document");
        let console = ["Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"];
        Visit { requests, messages: named(&console) }
    }

    /// The value of an expression in the page.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let asked =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", asked);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        let commands = self.process.stdin.as_mut().unwrap();
        commands.write_all(format!("{command}\0").as_bytes()).expect("chromium is not running");
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "chromium is not running; is it on the PATH?");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }
}

impl Drop for Browser {
    /// Waiting closes the pipe first, at which chromium exits.
    fn drop(&mut self) {
        self.process.wait().ok();
    }
}
