//! Policies as files: predstate's own, pomdp-solve's `.alpha`, and a graph as DOT.

use std::io::Write;
use std::path::Path;

use predstate::limits::Limit;
use predstate::plan::Policy;
use predstate::store::write_atomically;
use predstate::{Error, Result, Stored};

use super::ModelFormat;

/// A vector is written over every state, so the text can be far larger than the policy.
const NUMBERS: Limit = Limit { of: "numbers in an .alpha file", most: 1 << 28 };

/// How a file holds a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyFormat {
    /// pomdp-solve's value vectors, in an `.alpha` file.
    Alpha,
    /// The policy's graph for Graphviz, in a `.dot` or `.gv` file.
    Dot,
    /// predstate's own format, which alone can be read back.
    Native,
}

impl PolicyFormat {
    /// The format that a file's name says. Fails if that is a model's.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("alpha") => Ok(Self::Alpha),
            Some("dot" | "gv") => Ok(Self::Dot),
            _ if ModelFormat::of(path) == ModelFormat::Native => Ok(Self::Native),
            _ => Err(Error::setting("this kind of file holds a model, not a policy")
                .at(path.display())
                .help("name a .psr, .alpha or .dot file")),
        }
    }
}

/// Saves a policy, in the format that the file's name says.
pub fn save(policy: &Policy, path: &Path) -> Result<()> {
    match PolicyFormat::of(path)? {
        PolicyFormat::Alpha => write_atomically(path, |file| write_alpha(policy, file)),
        PolicyFormat::Dot => write_atomically(path, |file| write_dot(policy, file)),
        PolicyFormat::Native => policy.save(path),
    }
}

/// Writes each vector as its action's number, a line of values, and a blank line.
pub fn write_alpha(policy: &Policy, file: &mut dyn Write) -> Result<()> {
    let (vectors, mut digits) = (policy.vectors()?, ryu::Buffer::new());
    NUMBERS
        .check_product(&[vectors.len(), policy.summary.states])
        .map_err(|error| error.help("write a .psr file, or plan with less effort"))?;
    for (action, values) in vectors {
        let mut line = String::new();
        values.into_iter().for_each(|value| line.extend([digits.format(value), " "]));
        write!(file, "{action}\n{}\n\n", line.trim_end())?;
    }
    Ok(())
}

/// Writes the policy's graph. The start has a double border.
pub fn write_dot(policy: &Policy, file: &mut dyn Write) -> Result<()> {
    writeln!(file, "digraph policy {{\n  node [shape=box, style=rounded];")?;
    for (id, node) in policy.graph()?.nodes.iter().enumerate() {
        let border = if id == 0 { ", peripheries=2" } else { "" };
        writeln!(file, "  {id} [label={}{border}];", quoted(&node.action))?;
        for link in &node.links {
            let label = quoted(&link.observations.join("\n"));
            writeln!(file, "  {id} -> {} [label={label}];", link.to)?;
        }
    }
    Ok(writeln!(file, "}}")?)
}

/// A label that Graphviz shows as it is: it reads backslashes and HTML entities in one.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", text.replace('\n', r"\n"))
}
