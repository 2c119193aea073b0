use super::Report;

pub fn render(report: &Report) -> String {
    super::to_json(report)
}
