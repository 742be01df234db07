//! `predstate report`: what its pages and graphs say, and how a browser takes them.

#[cfg(unix)]
#[path = "cli_report/browser.rs"]
mod browser;

use std::fs;
use std::process::Command;

use predstate::data::{Alphabet, TimeUnit, Vocabulary};
use predstate::model::{Blend, Hmm, Tracking};
use predstate::{Matrix, Model, Stored};
use tempfile::TempDir;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models");
/// Names that would run, load something or end a string if they were taken for markup.
const MARKUP: [&str; 3] = ["<script>", "</title><img src=x.png>", r#"a"b\&amp;"#];

struct Folder(TempDir);

impl Folder {
    /// With `log.csv`, `timed.csv`, `wide.csv`, `table.csv` and `tiger.pomdp`.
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
        let timed = |case: usize| {
            let is_long = case < 100 || case.is_multiple_of(4);
            let (events, way): (&[&str], _) =
                if is_long { (&[a, b, c], "long") } else { (&[a, c], "short") };
            let time = |hour: usize| {
                TimeUnit::Dates.spell_time((1_704_067_200 + 86_400 * case + 3_600 * hour) as f64, 0)
            };
            let row = |(hour, event)| format!("<i>{case},{event},{},{way}\n", time(hour));
            events.iter().enumerate().map(row).collect::<String>()
        };
        folder.write(
            "timed.csv",
            format!("case,event,time,way\n{}", (0..200).map(timed).collect::<String>()),
        );
        let wide = |case: usize| {
            let later = if case.is_multiple_of(4) { c } else { b };
            format!("{case},{a},{a},{a},{later},{later}\n")
        };
        folder.write(
            "wide.csv",
            format!("id,s1,s2,s3,s4,s5\n{}", (0..200).map(wide).collect::<String>()),
        );
        folder.write("tiger.pomdp", fs::read(format!("{MODELS}/tiger.pomdp")).unwrap());
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Runs a command, and returns its output, or its error if it fails.
    fn run(&self, command: &str) -> Result<String, String> {
        let mut predstate = Command::new(env!("CARGO_BIN_EXE_predstate"));
        let output = predstate.args(command.split(' ')).current_dir(&self.0).output().unwrap();
        let [out, error] =
            [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
        output.status.success().then_some(out).ok_or(error)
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
fn the_top_tells_the_owner_what_can_be_counted_by_hand() {
    let folder = Folder::new();
    folder.run("fit timed.csv --as-of 2024-04-01 --method ctw -o m.psr").unwrap();
    let page = folder.report("m.psr timed.csv", "m.html");
    let top = texts(&page, "class=\"basis\"", "</nav>").join(" ");
    for words in [
        "200 cases in timed.csv, from 1 Jan 2024 to 18 Jul 2024.",
        "How long do cases take? 2 hours",
        "Once in this log. Around 11 Apr 2024, ",
        "Can the model be trusted? Not here",
    ] {
        assert!(top.contains(words), "{words} is not in {top}");
    }
    assert!(!page.split_once("id=\"model\"").unwrap().0.contains("nats"));
    // Of 100 cases all take the long way, and of the next 100 one in four.
    assert!(texts(&page, "id=\"map\"", "</svg>").contains(&"62% of cases"));

    let score: serde_json::Value =
        folder.run("score m.psr timed.csv --json").unwrap().parse().unwrap();
    let facts = texts(&page, "id=\"model\"", "</header>").join(" ");
    let own = format!("{:.3} nats an event, on this log", score["log_loss"].as_f64().unwrap());
    assert!(facts.contains(&own) && facts.contains("held out"), "{facts}");
}

#[test]
fn running_cases_are_ranked_as_a_query_ranks_them() {
    let folder = Folder::new();
    let case = |case: usize| {
        let (team, ending) =
            if case.is_multiple_of(3) { ("<i>south", "reject") } else { ("north", "resolve") };
        let (start, wait) = (100 * case, if ending == "reject" { 50 } else { 5 });
        format!(
            "{case},open,{start},{team}\n{case},assign,{},{team}\n{case},{ending},{},{team}\n",
            start + 1,
            start + 1 + wait
        )
    };
    let header = "case,event,time,team\n";
    folder.write("desk.csv", header.to_owned() + &(0..200).map(case).collect::<String>());
    folder.write("new.csv", format!("{header}safe,open,30000,north\nrisky,open,30000,<i>south\n"));
    folder.run("fit desk.csv --attributes team --trust team --method ctw -o m.psr").unwrap();
    for (flags, question) in [
        ("--open", "time left"),
        ("--reach reject", "reaching “reject”"),
        ("--within 20", "more than 20"),
    ] {
        let page = folder.report(&format!("m.psr new.csv {flags}"), "m.html");
        let risks = texts(&page, "id=\"risks\"", "</section>");
        assert!(risks[1].contains(question) && risks[2] == "risky", "{risks:?}");
        assert!(risks[5].contains("team") && !page.contains("<i>south"), "{risks:?}");
    }
}

#[test]
fn a_part_without_weight_is_not_drawn() {
    let folder = Folder::new();
    folder.run("fit log.csv --method hmm --states 4 -o hmm.psr").unwrap();
    folder.run("fit log.csv --method ctw -o ctw.psr").unwrap();
    let [hmm, ctw] =
        ["hmm.psr", "ctw.psr"].map(|name| Model::load(folder.0.path().join(name)).unwrap());
    for (weight, is_drawn) in [(0.0, false), (0.5, true)] {
        let parts = [(hmm.predictor().clone(), weight), (ctw.predictor().clone(), 1.0 - weight)];
        let mut blend =
            Model::new(ctw.vocabulary().clone(), Blend::new(parts, Tracking::default()), 0.0);
        blend.summary = ctw.summary.clone();
        blend.save(folder.0.path().join("m.psr")).unwrap();
        let page = folder.report("m.psr", "m.html");
        assert!(page.contains("id=\"map\""));
        assert_eq!(
            ["states", "spectrum"].map(|id| page.contains(&format!("id=\"{id}\""))),
            [is_drawn; 2]
        );
    }
}

#[test]
fn a_wide_file_and_its_clusters_get_their_states_over_time() {
    let folder = Folder::new();
    folder.run("fit wide.csv --format wide --method ctw -o m.psr").unwrap();
    let page = folder.report("m.psr wide.csv", "m.html");
    let key = texts(&page, "class=\"key\"", "</ul>");
    assert_eq!([key[1], key[3], key[5]], ["0% → 25%", "0% → 75%", "100% → 0%"], "{key:?}");
    folder.run("cluster wide.csv --format wide --clusters 2 --report k.html").unwrap();
    let page = fs::read_to_string(folder.0.path().join("k.html")).unwrap();
    assert_eq!(
        texts(&page, "id=\"shares\"", "</ul>")[1..],
        ["Cluster 1", "75%", "Cluster 2", "25%"]
    );
    assert_eq!(page.matches("0% → 100%").count(), 2);
}

#[test]
fn a_model_of_labels_says_what_sets_each_apart() {
    let folder = Folder::new();
    folder.run("fit timed.csv --label way --method ctw -o m.psr").unwrap();
    for inputs in ["m.psr", "m.psr timed.csv"] {
        let page = folder.report(inputs, "m.html");
        assert_eq!(texts(&page, "id=\"shares\"", "</ul>")[1..], ["long", "62%", "short", "38%"]);
        let first = texts(&page, "class=\"kind\"", "</section>").join(" ");
        assert!(first.starts_with("long") && first.contains("100%, against 0"), "{first}");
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
        ("report tiger.pomdp --reach x -o page.html", "DATA"),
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

    folder.run("fit timed.csv --method hmm --states 4 -o log.psr").unwrap();
    folder.run("table fit table.csv -o table.psr").unwrap();
    folder.save_large_model("large.psr");
    folder.run("fit wide.csv --format wide --method ctw -o wide.psr").unwrap();
    folder.run("fit timed.csv --label way --method ctw -o labels.psr").unwrap();
    let pages: [(_, &[_]); 7] = [
        ("report log.psr timed.csv -o", &["#map", "#paths", "#graph", "#states", "#cases"]),
        ("report wide.psr wide.csv -o", &["#timeline"]),
        ("report labels.psr timed.csv -o", &[".kind"]),
        ("cluster timed.csv --clusters 2 --report", &[".kind"]),
        ("report table.psr -o", &["#classes", "#tree"]),
        ("report tiger.pomdp -o", &[]),
        ("report large.psr -o", &[]),
    ];
    for (inputs, sections_with_names) in pages {
        folder.run(&format!("{inputs} page.html")).unwrap();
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
