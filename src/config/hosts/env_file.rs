//! An `envFile`, read as editors read it. dotenvy reads it as a shell would: it expands the `$`
//! in a password, and refuses a value with a space or a Windows path.

use std::path::Path;

use crate::{pattern, text};

pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>, text::ReadError> {
    text::read_file(path).map(|text| parse(&text))
}

fn parse(text: &str) -> Vec<(String, String)> {
    let assignment = pattern!(
        r#"(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))"#
    );
    let pairs = assignment.captures_iter(text).map(|found| {
        let value = match (found.get(2), found.get(3)) {
            (Some(quoted), _) => quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
            (_, Some(literal)) => literal.as_str().into(),
            _ => pattern!(r"(?:^|\s)#.*").replace(&found[4], "").trim().into(),
        };
        (found[1].to_owned(), value)
    });
    pairs.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_taken_as_they_are_written() {
        let text =
            "# A=1\nexport B = pa$word#1 # why\nC=C:\\My Files\nD=\"x\\ny\" \nE='a\nF=b'\nG=\n";
        let pairs = super::parse(text);
        let pairs: Vec<_> = pairs.iter().map(|(name, value)| (&**name, &**value)).collect();
        assert_eq!(
            pairs,
            [("B", "pa$word#1"), ("C", "C:\\My Files"), ("D", "x\ny"), ("E", "a\nF=b"), ("G", "")]
        );
    }
}
