//! `predstate report`: what its pages and graphs say, and how a browser takes them.

#[cfg(unix)]
#[path = "cli_report/browser.rs"]
mod browser;

use std::fs;
use std::process::Command;

use predstate::data::{Alphabet, Vocabulary};
use predstate::model::Hmm;
use predstate::{Matrix, Model, Stored};
use tempfile::TempDir;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models");
/// Names that would run, load something or end a string if they were taken for markup.
const MARKUP: [&str; 3] = ["<script>", "</title><img src=x.png>", r#"a"b\&amp;"#];

struct Folder(TempDir);

impl Folder {
    /// With `log.csv`, `table.csv` and `tiger.pomdp`.
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let cells = MARKUP.map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        let [a, b, c] = cells.each_ref().map(String::as_str);
        let case = |case: usize| {
            let events: &[&str] = if case.is_multiple_of(4) { &[a, c] } else { &[a, b, c] };
            events.iter().map(move |event| format!("<i>{case},{event}\n")).collect::<String>()
        };
        folder.write("log.csv", format!("case,event\n{}", (0..200).map(case).collect::<String>()));
        let rows = format!("{a},{b},x\n{b},{c},x\n{a},{b},y\n").repeat(30);
        folder.write("table.csv", format!("{a},{b},{c}\n{rows}"));
        folder.write("tiger.pomdp", fs::read(format!("{MODELS}/tiger.pomdp")).unwrap());
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Runs a command, and returns its error if it fails.
    fn run(&self, command: &str) -> Result<(), String> {
        let mut predstate = Command::new(env!("CARGO_BIN_EXE_predstate"));
        let output = predstate.args(command.split(' ')).current_dir(&self.0).output().unwrap();
        output.status.success().then_some(()).ok_or(String::from_utf8(output.stderr).unwrap())
    }

    fn report(&self, inputs: &str, output: &str) -> String {
        self.run(&format!("report {inputs} -o {output}")).unwrap();
        fs::read_to_string(self.0.path().join(output)).unwrap()
    }

    fn save_hmm(&self, name: &str, transitions: Matrix, emissions: Matrix) {
        let events = Alphabet::numbered(emissions.columns());
        let names = Vocabulary { events, actions: Alphabet::default(), ends: false };
        let start = vec![1.0 / transitions.rows() as f64; transitions.rows()];
        let hmm = Hmm::new(names.shape(), start, vec![transitions], vec![emissions]);
        Model::new(names, hmm, 0.0).save(self.0.path().join(name)).unwrap();
    }

    /// 60 states that all reach each other, and 3,000 events.
    fn save_large_model(&self, name: &str) {
        let likely = |i, j| [(i + 1) % 60, (i * 7 + 3) % 60].map(|to| f64::from(j == to));
        let moves = Matrix::from_fn(60, 60, |i, j| 0.001 + 0.47 * likely(i, j).iter().sum::<f64>());
        self.save_hmm(name, moves, Matrix::from_fn(60, 3000, |i, o| f64::from(o % 60 == i) / 50.0));
    }
}

/// The text of each element that lies between two markers.
fn texts<'a>(page: &'a str, from: &str, to: &str) -> Vec<&'a str> {
    let part = page.split_once(from).unwrap().1.split_once(to).unwrap().0;
    let texts = part.split('<').filter_map(|tag| Some(tag.split_once('>')?.1.trim()));
    texts.filter(|text| !text.is_empty()).collect()
}

#[test]
fn a_chain_is_drawn_with_its_moves_and_its_stationary_shares() {
    let folder = Folder::new();
    folder.save_hmm("m.psr", Matrix::new(2, 2, vec![0.8, 0.2, 0.6, 0.4]), Matrix::identity(2));
    let dot = folder.report("m.psr", "m.dot");
    // The stationary distribution is (0.6, 0.2) / 0.8.
    for line in [
        r#"n0 [label="0\nstate 0 · 75%"]"#,
        r#"n1 [label="1\nstate 1 · 25%"]"#,
        r#"n0 -> n0 [label="80%""#,
        r#"n0 -> n1 [label="20%""#,
        r#"n1 -> n0 [label="60%""#,
    ] {
        assert!(dot.contains(line), "{line} is not in {dot}");
    }
    let page = folder.report("m.psr", "m.html");
    assert_eq!(texts(&page, "id=\"state-1\"", "Typically")[2..], ["Next", "0", "60%", "1", "40%"]);
    assert_eq!(page, folder.report("m.psr", "again.html"));
}

#[test]
fn a_model_without_hidden_states_is_drawn_by_its_last_event() {
    let folder = Folder::new();
    folder.run("fit log.csv --method ctw -o m.psr").unwrap();
    let dot = folder.report("m.psr", "m.dot");
    // Three cases in four go on from the first event to the second.
    assert!(dot.contains(r#"n1 [label="<script>\n"#), "{dot}");
    assert!(dot.contains(r#"n1 -> n2 [label="75%""#), "{dot}");
    assert!(dot.contains(r#"n3 [label="a\"b\\&amp;amp;\n"#), "{dot}");
}

#[test]
fn every_method_gets_a_page_that_leads_with_the_odd_case() {
    let folder = Folder::new();
    let usual = "usual,<script>\nusual,</title><img src=x.png>\n";
    folder.write("new.csv", format!("case,event\n{usual}odd,<script>\nodd,never seen\n"));
    for method in ["auto --effort quick", "ctw", "hmm --states 4", "tpsr", "psr"] {
        folder.run(&format!("fit log.csv --method {method} -o m.psr")).unwrap();
        let page = folder.report("m.psr new.csv --open", "m.html");
        assert_eq!(texts(&page, "class=\"case\"", "</div>")[0], "odd", "{method}");
        assert!(page.contains("this model") && page.contains("id=\"calibration\""), "{method}");
        assert!(!page.contains("NaN") && !page.contains("<script"), "{method}");
    }
}

#[test]
fn a_pomdp_shows_what_minimizing_removes() {
    let folder = Folder::new();
    // The last two states are twins.
    let header = "discount: 0.9\nvalues: reward\nstates: a b twin\nactions: go\nobservations: x y";
    folder.write(
        "m.pomdp",
        format!("{header}\nT: go\n0 .5 .5\n1 0 0\n1 0 0\nO: go\n1 0\n0 1\n0 1\n"),
    );
    let page = folder.report("m.pomdp", "m.html");
    assert!(page.contains("1 of its 3 dimensions. A linear PSR of dimension 2"), "{page}");
    assert!(folder.report("tiger.pomdp", "m.html").contains("no smaller linear model"));
}

#[test]
fn a_large_model_is_cut_down_and_says_so() {
    let folder = Folder::new();
    folder.save_large_model("m.psr");
    let page = folder.report("m.psr", "m.html");
    assert!(page.contains("the 50 most visited of 60 states"));
    assert!((50..=80).contains(&page.matches("class=\"edge\"").count()));
}

#[test]
fn what_cannot_be_shown_is_refused() {
    let folder = Folder::new();
    folder.run("table fit table.csv -o table.psr").unwrap();
    for (command, error) in [
        ("report tiger.pomdp -o tiger.pomdp", "tiger.pomdp"),
        ("report log.csv -o page.html", "not a model file"),
        ("report table.psr -o graph.dot", "no graph of states"),
        ("report table.psr table.csv -o page.html", "leave this file out"),
    ] {
        assert!(folder.run(command).unwrap_err().contains(error), "{command}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs chromium"]
fn pages_load_cleanly_in_a_browser_and_names_stay_text() {
    let (folder, mut browser) = (Folder::new(), browser::Browser::start());
    let page = folder.0.path().join("page.html");

    // First, that the browser's reports would show a fault.
    folder.write("page.html", "<img src=x.png><script>console.error('fault')</script>");
    let faulty = browser.visit(&page, 1280);
    assert!(!faulty.requests.is_empty() && !faulty.messages.is_empty());

    folder.run("fit log.csv --effort quick -o log.psr").unwrap();
    folder.run("table fit table.csv -o table.psr").unwrap();
    folder.save_large_model("large.psr");
    let pages: [(_, &[_]); 4] = [
        ("log.psr log.csv", &["#graph", "#states", "#cases"]),
        ("table.psr", &["#classes", "#tree"]),
        ("tiger.pomdp", &[]),
        ("large.psr", &[]),
    ];
    for (inputs, sections_with_names) in pages {
        folder.report(inputs, "page.html");
        for width in [1280, 360] {
            let visit = browser.visit(&page, width);
            assert!(visit.requests.is_empty(), "{inputs}: {:?}", visit.requests);
            assert!(visit.messages.is_empty(), "{inputs}: {:?}", visit.messages);
            assert_eq!(browser.evaluate("document.querySelectorAll('script, img').length"), 0);
            let overflow = "document.documentElement.scrollWidth > innerWidth";
            assert_eq!(browser.evaluate(overflow), false, "{inputs} at {width}");
            let spills = "[...document.querySelectorAll('.node text')].some(text =>
                text.getBBox().width > text.parentNode.querySelector('rect').getBBox().width)";
            assert_eq!(browser.evaluate(spills), false, "{inputs} at {width}");
        }
        for section in sections_with_names {
            let text =
                browser.evaluate(&format!("document.querySelector('{section}').textContent"));
            assert!(MARKUP.iter().all(|name| text.as_str().unwrap().contains(name)), "{section}");
        }
    }
}
