use super::Rule;

pub fn rules() -> Vec<&'static Rule> {
    Vec::new()
}
