use crate::Reporting;
use predstate::{EventLog, Model, Result};
pub struct Risks {
    pub question: String,
    pub cases: Vec<CaseAtRisk>,
    pub running: usize,
    pub outlook: String,
}
pub struct CaseAtRisk {
    pub name: String,
    pub answer: String,
    pub last_event: String,
    pub reasons: Vec<String>,
}
impl Risks {
    pub fn of(
        _settings: &Reporting,
        _model: &Model,
        _log: Option<&EventLog>,
    ) -> Result<Option<Self>> {
        Ok(None)
    }
}
