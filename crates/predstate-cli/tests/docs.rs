//! Every `sh` block of the docs runs, page by page, beside a copy of `examples/`.
#![cfg(unix)]

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

fn shell_blocks(page: &str) -> String {
    page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect()
}

#[test]
fn the_commands_in_the_docs_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let program = Path::new(env!("CARGO_BIN_EXE_predstate"));
    let path = format!("{}:{}", program.parent().unwrap().display(), env::var("PATH").unwrap());
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in
        pages.chain([root.join("README.md")]).filter(|page| page.extension() == Some("md".as_ref()))
    {
        let (script, folder) =
            (shell_blocks(&fs::read_to_string(&page).unwrap()), tempfile::tempdir().unwrap());
        let done = Command::new("bash")
            .args(["-eux", "-o", "pipefail", "-c", &format!("cp -R \"$0/examples\" .\n{script}")])
            .arg(&root)
            .current_dir(folder.path())
            .env("PATH", &path)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(
            done.status.success(),
            "{}:\n{}",
            page.display(),
            String::from_utf8_lossy(&done.stderr)
        );
        commands += script.matches("predstate ").count();
    }
    assert!(commands > 0);
}
