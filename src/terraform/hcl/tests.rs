//! Tests of what the parser accepts and refuses. What expressions mean is tested in `eval`.

use super::*;

fn string(literal: &str) -> String {
    parse_body(&format!("a = {literal}\n")).unwrap().string("a").unwrap().into()
}

fn error(text: &str) -> (usize, String) {
    let SyntaxError { line, cause } = parse_body(text).unwrap_err();
    (line, cause)
}

#[test]
fn unusual_code_that_terraform_accepts_is_read() {
    for expression in [
        "{ for k in x : k => a ? b :\n c ? d : e\n}",
        "{\n  for\n  k, v in x :\n  k => v...\n  if v\n}",
        "{ a = 1, a = 2 }",
        "{\n  a = b\n  (c) = 2\n  -1 : 3, if = 4, null = 5, \"${d}\" = 6\n}",
        "[<<EOF\none\nEOF\n, <<-EOF\n  two\n  EOF\n]",
        "f(<<EOF\none\nEOF\n)",
        "provider::aws::arn_parse(x)[\"region\"]",
        "max(\n  1, # one\n  [2]...\n)",
        "x.0.1.y.*.z.0[1][*].w[ * ]",
        "!-x.y && 1e3 < 1.5E-2",
        "\"${\n  x /* } */ ~}%{~ if \"}\" == y }%{ endif }\"",
        "größe-2",
    ] {
        let text = format!("block \"a\" b {{ x = {expression} }} // done\r\nnext {{}}");
        assert_eq!(parse_body(&text).map(|body| body.blocks.len()), Ok(2), "{expression}");
    }
}

#[test]
fn strings_and_heredocs_have_terraforms_text() {
    assert_eq!(
        string(r#""\"\\\n\u00e9\U0001F600 $${a} %%{b} $ % $$""#),
        "\"\\\né😀 ${a} %{b} $ % $$"
    );
    assert_eq!(
        string("<<EOF\nsu -c \"psql <<EOF\nEOF\"\n\\n # x\n  EOF"),
        "su -c \"psql <<EOF\nEOF\"\n\\n # x\n"
    );
    assert_eq!(string("<<-EOF\n    a\n\n      b\n  EOF"), "a\n\n  b\n");
    assert_eq!(string("<<EOF\r\na\r\nEOF\r"), "a\r\n");
    assert_eq!(string("<<EOF\nEOF"), "");
}

#[test]
fn an_error_has_its_line_and_cause() {
    for (text, line, cause) in [
        ("a = 1\nb = \"open\n", 2, "string is never closed"),
        ("\na = <<EOF\ntext\n", 2, "heredoc is never closed"),
        ("a {\n", 2, "the file ends"),
        ("a = 1\na = 2", 2, "set twice"),
        ("a = 1 +\n2", 1, "expected an expression"),
        ("a = 'x'", 1, "double quotes"),
        ("a = \"C:\\Users\"", 1, "write a backslash as"),
        ("a = 1\n<<<<<<< HEAD\n", 2, "merge conflict"),
        ("a = \"%{ if x }\"", 1, "do not match"),
        ("# \u{FFFD}\na = \"\u{FFFD}\"", 2, "UTF-8"),
        ("/* open", 1, "comment is never closed"),
    ] {
        let found = error(text);
        assert!(found.0 == line && found.1.contains(cause), "{text:?}: {found:?}");
    }
}

/// A parser that backtracks would not finish the first of these.
#[test]
fn deep_or_long_code_neither_hangs_nor_overflows_the_stack() {
    assert!(error(&format!("a = {}?", "1 + (".repeat(90))).1.contains("expected an expression"));
    for opening in ["[", "(", "{a=", "!", "x ? y : ", "f(", "\"${", "x[", "[for a in "] {
        assert!(
            error(&format!("a = {}", opening.repeat(100_000))).1.contains("nested"),
            "{opening}"
        );
    }
    assert!(error(&"a {\n".repeat(100_000)).1.contains("nested"));
    assert!(error(&format!("a = x{}", "[*]".repeat(100_000))).1.contains("nested"));
    assert!(error(&format!("a = \"{}\"", "%{if x}".repeat(100_000))).1.contains("nested"));
    assert!(parse_body(&format!("a = 1{}", " + x.y".repeat(100_000))).is_ok());
}

#[test]
fn json_keeps_repeated_blocks() {
    let text = r#"{"resource": {"a": {"x": {"disk": {"size": 1}, "disk": {"size": 2}}}},
                   "resource": {"a": {"y": {}}}}"#;
    let body = json::configuration(text).unwrap();
    assert_eq!(body.blocks.len(), 2);
    let disks = &body.blocks[0].body.attributes["disk"].syntax;
    assert!(matches!(disks, Syntax::Tuple(disks) if disks.len() == 2));
}
