//! Tests of the source facts that are read from small pieces of Terraform code.

use serde_json::json;

use super::*;
use crate::terraform::address::Address;
use crate::terraform::facts::Code;
use crate::terraform::state::State;

fn try_read(files: &[(&str, &str)]) -> Result<(SourceFacts, Vec<String>), SourceError> {
    read(&files, Path::new(""), |_, path| path != "user_data")
}

fn code_at(files: &[(&str, &str)], address: &str) -> Code {
    let (facts, _) = try_read(files).unwrap();
    facts.code(&address.parse().unwrap()).unwrap().clone()
}

/// Evaluates a resource with this body, in a child module that begins with `preamble`.
fn code(preamble: &str, body: &str) -> Code {
    let source = format!("{preamble}\nresource \"aws_x\" \"y\" {{\n{body}\n}}\n");
    let root =
        "variable \"outside\" {}\nmodule \"m\" {\nsource = \"./m\"\nrequired = var.outside\n}";
    code_at(&[("main.tf", root), ("m/main.tf", &source)], "module.m.aws_x.y")
}

fn presence(code: &Code, path: &str) -> &'static str {
    code.arguments
        .get(path)
        .map_or("omitted", |argument| if argument.maybe { "maybe" } else { "set" })
}

const VARIABLES: &str = r#"
variable "required" {}
variable "strict" { nullable = false }
variable "none" { default = null }
variable "on" { default = true }
variable "empty" { default = [] }
variable "options" {
  type    = object({ a = optional(string), b = optional(list(number), [1]) })
  default = {}
}
locals {
  ports = concat([22], var.required)
  loop  = local.loop
}
resource "aws_a" "b" { count = var.required }
resource "aws_a" "c" {}"#;

#[test]
fn an_argument_is_set_only_where_it_cannot_be_null() {
    for (expression, expected) in [
        ("false", "set"),
        ("[]", "set"),
        ("null", "omitted"),
        ("var.required", "maybe"),
        ("var.strict", "set"),
        ("var.none", "omitted"),
        ("\"${var.none}\"", "omitted"),
        ("\"a${var.required}\"", "set"),
        ("var.on ? 1 : null", "set"),
        ("!var.on ? 1 : null", "omitted"),
        ("var.required ? 1 : null", "maybe"),
        ("var.required ? 1 : 2", "set"),
        ("var.required && !var.on ? 1 : null", "omitted"),
        ("1 + 2 * 3 == 7 && 2 > 1 ? null : 1", "omitted"),
        ("var.options.a", "omitted"),
        ("try(var.options.missing, null)", "omitted"),
        ("try(aws_a.b[0].id, null)", "maybe"),
        ("lookup({ a = 1 }, \"b\", null)", "omitted"),
        ("lookup(var.required, \"b\", null)", "maybe"),
        ("coalesce(var.required, 1)", "set"),
        ("aws_a.c.id", "set"),
        ("module.a.id", "maybe"),
        ("local.loop", "maybe"),
    ] {
        assert_eq!(
            presence(&code(VARIABLES, &format!("a = {expression}")), "a"),
            expected,
            "{expression}"
        );
    }
}

#[test]
fn a_dynamic_block_is_set_only_where_it_cannot_be_empty() {
    for (for_each, expected) in [
        ("[80, 443]", "set"),
        ("{}", "omitted"),
        ("var.empty", "omitted"),
        ("var.required", "maybe"),
        ("local.ports", "set"),
        ("toset(var.options.b)", "set"),
        ("var.required ? [1] : []", "maybe"),
        ("var.required ? [1] : [2, 3]", "set"),
        ("var.none[*]", "omitted"),
        ("[for p in [1, 2] : p if p > 2]", "omitted"),
        ("[for p in [1, 2] : p if var.required]", "maybe"),
        ("{ for p in local.ports : p => p }", "set"),
        ("flatten([[], [var.required]])", "maybe"),
        ("length(var.empty) > 0 ? [1] : []", "omitted"),
        ("try([aws_a.b[0].id], [])", "maybe"),
    ] {
        let block =
            format!("dynamic \"b\" {{\nfor_each = {for_each}\ncontent {{ port = b.value }}\n}}");
        assert_eq!(presence(&code(VARIABLES, &block), "b"), expected, "{for_each}");
    }
}

#[test]
fn ignore_changes_is_read_in_every_form() {
    for (written, expected) in [
        ("all", json!([[]])),
        ("[\"*\"]", json!([[]])),
        ("[]", json!([])),
        ("[tags, \"ami\"]", json!([["tags"], ["ami"]])),
        (
            "[tags[\"a.b\"], tags.c, \"tags.d\"]",
            json!([["tags", "a.b"], ["tags", "c"], ["tags", "d"]]),
        ),
        ("[disk[0].tags, disk.0.size]", json!([["disk", "[0]", "tags"], ["disk", "[0]", "size"]])),
    ] {
        let code = code("", &format!("lifecycle {{ ignore_changes = {written} }}"));
        assert_eq!(json!(code.ignore_changes), expected, "{written}");
    }
}

#[test]
fn json_gives_the_same_facts_as_native_syntax() {
    let native = code(
        "locals { ports = [22] }",
        r#"a = null
        disk { size = 8 }
        dynamic "rule" {
          for_each = local.ports
          iterator = port
          content { to = "p${port.value}" }
        }
        lifecycle { ignore_changes = [tags["x"]] }"#,
    );
    let json = json!({"locals": {"ports": [22]}, "resource": [{"aws_x": {"y": {
        "//": "a comment", "a": null, "disk": [{"size": 8}],
        "dynamic": {"rule": {"for_each": "${local.ports}", "iterator": "port",
                             "content": {"to": "p${port.value}"}}},
        "lifecycle": {"ignore_changes": ["tags[\"x\"]"]},
    }}}]});
    assert_eq!(code_at(&[("main.tf.json", &json.to_string())], "aws_x.y"), native);
    assert_eq!(native.arguments["rule.to"].value, Some(json!("p22")));
}

#[test]
fn each_instance_of_a_module_has_its_own_inputs() {
    let files = [
        (
            "main.tf",
            "module \"m\" {\nsource = \"./m\"\nfor_each = { a = 1, b = null }\nv = each.value\n}",
        ),
        ("m/main.tf", "variable \"v\" {}\nresource \"aws_x\" \"y\" {\ncount = 2\na = var.v\n}"),
    ];
    assert_eq!(presence(&code_at(&files, "module.m[\"a\"].aws_x.y[1]"), "a"), "set");
    assert_eq!(presence(&code_at(&files, "module.m[\"b\"].aws_x.y[0]"), "a"), "omitted");
    let (facts, _) = try_read(&files).unwrap();
    assert!(facts.lacks(&"module.m[\"a\"].aws_x.y[2]".parse().unwrap()));
    assert_eq!(SourceFacts::parse(json!(facts).to_string().as_bytes()).unwrap(), facts);
}

#[test]
fn a_remote_module_is_read_once_installed_and_is_opaque_before() {
    let files = [
        ("main.tf", "module \"m\" { source = \"acme/web/aws\" }"),
        (
            ".terraform/modules/modules.json",
            r#"{"Modules": [{"Key": "m", "Dir": ".terraform/modules/m"}]}"#,
        ),
        (".terraform/modules/m/main.tf", "resource \"aws_x\" \"y\" { a = 1 }"),
    ];
    assert_eq!(presence(&code_at(&files, "module.m.aws_x.y"), "a"), "set");
    let (facts, warnings) = try_read(&files[..1]).unwrap();
    assert!(!facts.lacks(&"module.m.aws_x.y".parse().unwrap()));
    assert!(warnings[0].starts_with("module.m is not installed"));
}

#[test]
fn a_module_that_calls_itself_is_left_out_with_a_warning() {
    let (_, warnings) = try_read(&[("main.tf", "module \"m\" { source = \"./\" }")]).unwrap();
    assert!(warnings[0].contains("call each other"));
}

#[test]
fn a_root_variable_is_only_a_guess_until_the_run_is_known() {
    let main = "variable \"v\" { default = 1 }\nresource \"aws_x\" \"y\" { a = var.v }";
    for (file, guess) in [("terraform.tfvars", "2"), ("x.auto.tfvars", "2"), ("prod.tfvars", "1")] {
        let files = &[("main.tf", main), (file, "v = 2")][..];
        let argument = json!(code_at(files, "aws_x.y").arguments["a"]);
        assert_eq!(argument, json!({"maybe": true, "assumed": true, "value": guess}), "{file}");

        let variables_files = &[VariablesFile::read(&files, Path::new(file)).unwrap()];
        let inputs = Inputs { variables_files, ..Inputs::default() };
        assert_eq!(arguments_with(files, &inputs)["a"], json!({"value": "2"}), "{file}");
    }
}

/// The arguments of `aws_x.y`, as they are stored.
fn arguments_with(files: &[(&str, &str)], inputs: &Inputs) -> serde_json::Value {
    let root = Root::load(&files, Path::new("")).unwrap();
    let (facts, _) = root.facts(&files, inputs, |_, _| true);
    json!(facts.code(&"aws_x.y".parse().unwrap()).unwrap().arguments)
}

#[test]
fn references_are_resolved_from_the_state_unless_they_follow_the_cloud() {
    let main = r#"
        data "aws_iam_policy_document" "d" {}
        data "aws_iam_policy_document" "copy" { source = data.aws_ecs_service.s.role }
        data "aws_ecs_service" "s" {}
        data "aws_ami" "a" {}
        resource "aws_lambda_function" "f" {
          count   = var.n
          timeout = 30
          memory  = 128
          retries = 1
          lifecycle { ignore_changes = [retries] }
        }
        resource "random_password" "p" {}
        resource "terraform_data" "t" { input = random_password.p.result }
        variable "n" {}
        module "m" {
          source = "./m"
          first  = aws_lambda_function.f[0].arn
          second = module.m.first
        }
        resource "aws_x" "y" {
          document = data.aws_iam_policy_document.d.json
          lookup   = data.aws_ecs_service.s.arn
          output   = module.m.second
          all      = aws_lambda_function.f[*].arn
          written  = aws_lambda_function.f[0].timeout
          drifted  = aws_lambda_function.f[0].memory
          secret   = random_password.p.result
          relayed  = terraform_data.t.output

          copied   = data.aws_iam_policy_document.copy.json
          live     = data.aws_ecs_service.s.role
          latest   = data.aws_ami.a.id
          version  = aws_lambda_function.f[0].version
          ignored  = aws_lambda_function.f[0].retries
        }"#;
    let module = "variable first {}\nvariable second {}\n\
                  output first { value = var.first }\noutput second { value = var.second }";
    let block = |mode, kind, name, instance| json!({"mode": mode, "type": kind, "name": name, "instances": [instance]});
    let function = json!({"arn": "F", "timeout": 30, "memory": 512, "retries": 1, "version": "7"});
    let marked = json!([[{"type": "get_attr", "value": "result"}]]);
    let state = json!({"version": 4, "lineage": "a", "resources": [
        block("data", "aws_iam_policy_document", "d", json!({"attributes": {"json": "{}"}})),
        block("data", "aws_iam_policy_document", "copy", json!({"attributes": {"json": "{}"}})),
        block("data", "aws_ecs_service", "s", json!({"attributes": {"arn": "S", "role": "R"}})),
        block("data", "aws_ami", "a", json!({"attributes": {"id": "ami-1"}})),
        block("managed", "aws_lambda_function", "f", json!({"index_key": 0, "attributes": function})),
        block("managed", "terraform_data", "t", json!({"attributes": {"output": {"value": "x", "type": "string"}}})),
        block("managed", "random_password", "p", json!({"attributes": {"result": "x"}, "sensitive_attributes": marked})),
    ]}).to_string();
    let state = State::parse_all(state.as_bytes()).unwrap();
    let inputs = Inputs { state: Some(&state), ..Inputs::default() };
    let follows = json!({"follows_cloud": true});
    assert_eq!(
        arguments_with(&[("main.tf", main), ("m/main.tf", module)], &inputs),
        json!({
            "document": {"value": "{}"}, "lookup": {"value": "S"}, "output": {"value": "F"},
            "all": {"value": ["F"]}, "written": {"value": "30"}, "drifted": {}, "secret": {},
            "copied": follows, "live": follows, "latest": follows, "version": follows,
            "ignored": follows, "relayed": {},
        })
    );
}

#[test]
fn a_broken_file_costs_only_what_it_declares() {
    let files = [
        (
            "main.tf",
            "resource aws_x y { a = 1 }\nmodule m { source = \"./m\" }\nmodule n { source = \"./n\" }",
        ),
        ("broken.tf", "resource {{"),
        ("m/main.tf", "resource aws_x y { a = local.lost }"),
        ("m/broken.tf", "\nlocals {"),
        ("n/main.tf", "resource aws_x y { a = 1 }"),
        ("n/override.tf", "resource {{"),
    ];
    assert_eq!(presence(&code_at(&files, "aws_x.y"), "a"), "set");
    assert_eq!(presence(&code_at(&files, "module.m.aws_x.y"), "a"), "maybe");
    let (facts, warnings) = try_read(&files).unwrap();
    assert_eq!(facts.opaque, ["", "module.m", "module.n"].map(String::from).into());
    assert!(
        !facts.lacks(&"aws_x.lost".parse().unwrap()) && facts.providers["aws"].ignore_tags.partial
    );
    assert!(warnings[0].contains("m/broken.tf:2") && warnings[1].contains("n/override.tf:1"));
}

#[test]
fn a_long_chain_of_locals_neither_overflows_the_stack_nor_is_wrong() {
    let chain = |length: usize| {
        let locals: String =
            (0..length).map(|step| format!("l{} = [local.l{step}][0]\n", step + 1)).collect();
        code(&format!("locals {{\nl0 = 1\n{locals}}}"), &format!("a = local.l{length}"))
    };
    assert_eq!(chain(500).arguments["a"].value, Some(json!("1")));
    assert_eq!(presence(&chain(5000), "a"), "maybe");
}

#[test]
fn a_states_location_gives_its_workspace() {
    let main =
        "terraform {\nbackend s3 {\nkey = \"app/tfstate\"\nworkspace_key_prefix = \"w/x\"\n}\n}";
    let files = &[("main.tf", main)][..];
    let root = Root::load(&files, Path::new("")).unwrap();
    for (location, workspace) in [
        ("s3://b/app/tfstate", Some("default")),
        ("s3://b/w/x/prod/app/tfstate", Some("prod")),
        ("s3://b/copy/app/tfstate", None),
        ("a/terraform.tfstate.d/prod/terraform.tfstate", Some("prod")),
        // This was pulled from S3.
        ("terraform.tfstate", None),
        ("downloads/terraform.tfstate", None),
    ] {
        assert_eq!(root.workspace_of(&files, location).as_deref(), workspace, "{location}");
    }
    for (selected, workspace) in [("default", Some("default")), ("prod", None)] {
        let files = &[("main.tf", ""), (".terraform/environment", selected)][..];
        let root = Root::load(&files, Path::new("")).unwrap();
        assert_eq!(root.workspace_of(&files, "./terraform.tfstate").as_deref(), workspace);
    }
}

#[test]
fn overrides_and_tofu_files_win() {
    let resource = |body| format!("resource \"aws_x\" \"y\" {{\n{body}\n}}");
    let old = resource("a = 1\nb = 1");
    let new = resource("a = null");
    let overridden = code_at(&[("a_override.tf", &new), ("main.tf", &old)], "aws_x.y");
    assert_eq!((presence(&overridden, "a"), presence(&overridden, "b")), ("omitted", "set"));
    assert_eq!(
        presence(&code_at(&[("main.tf", &old), ("main.tofu", &new)], "aws_x.y"), "b"),
        "omitted"
    );
}

#[test]
fn an_override_neither_empties_ignore_changes_nor_narrows_all() {
    let resource =
        |paths| format!("resource aws_x y {{\nlifecycle {{ ignore_changes = {paths} }}\n}}");
    for (original, new, expected) in
        [("[a]", "[]", json!([["a"]])), ("[a]", "[b]", json!([["b"]])), ("all", "[b]", json!([[]]))]
    {
        let files = [("main.tf", &*resource(original)), ("override.tf", &resource(new))];
        assert_eq!(json!(code_at(&files, "aws_x.y").ignore_changes), expected);
    }
}

#[test]
fn terraform_does_not_read_tofu_files() {
    for (tool, expected) in [("terraform", "set"), ("tofu", "omitted")] {
        let lock_file = format!("# This file is maintained automatically by \"{tool} init\".");
        let files = [
            ("main.tf", "resource aws_x y { a = 1 }"),
            ("main.tofu", "resource aws_x y {}"),
            (".terraform.lock.hcl", &lock_file),
        ];
        assert_eq!(presence(&code_at(&files, "aws_x.y"), "a"), expected);
    }
}

#[test]
fn a_modules_input_is_converted_to_its_type() {
    let variable =
        "variable \"v\" {\ntype = map(any)\ndefault = { name = \"web\", https = true }\n}";
    assert_eq!(presence(&code(variable, "a = var.v.https == \"true\" ? 1 : null"), "a"), "set");
}

#[test]
fn secrets_and_uncatalogued_values_are_not_recorded() {
    let variable = "variable \"s\" {\nsensitive = true\ndefault = \"hunter2\"\n}";
    let code = code(
        variable,
        "user_data = \"hunter2\"\ntags = { a = var.s, b = sensitive(\"hunter2\"), c = 1 }\naction { oidc { client_secret = \"hunter2\" } }",
    );
    assert!(!json!(code).to_string().contains("hunter2"));
    assert_eq!(code.arguments["tags"].value, Some(json!({"c": "1"})));
}

#[test]
fn an_error_names_the_file_and_line_but_quotes_nothing() {
    let error = try_read(&[("main.tf", "a = 1\nb = \"hunter2\" oops\n")]).unwrap_err().to_string();
    assert!(error.starts_with("main.tf:2: ") && !error.contains("hunter2"), "{error}");
    let old_mac = try_read(&[("main.tf", "# web\rresource aws_x y {}\r")]);
    assert!(old_mac.unwrap_err().to_string().contains("CR alone"));
    let deep = format!("a = {}", "[".repeat(100_000));
    assert!(try_read(&[("main.tf", &deep)]).unwrap_err().to_string().contains("nest"));
}

#[test]
fn a_value_too_deep_to_read_back_is_not_known() {
    let open = "[".repeat(50);
    let close = "]".repeat(50);
    let hcl = format!(
        "locals {{\na = {open}1{close}\nb = {open}local.a{close}\n}}\n\
         resource aws_x y {{ tags = {{ a = {open}local.b{close}, b = 1 }} }}"
    );
    let deep = "[".repeat(122) + &"]".repeat(122);
    let json = format!(r#"{{"resource":{{"aws_x":{{"y":{{"tags":{{"a":{deep},"b":1}}}}}}}}}}"#);
    for file in [("main.tf", hcl.as_str()), ("main.tf.json", &json)] {
        let (facts, _) = try_read(&[file]).unwrap();
        assert_eq!(SourceFacts::parse(facts.to_json().as_bytes()).unwrap(), facts);
        let tags = &code_at(&[file], "aws_x.y").arguments["tags"];
        assert_eq!((&tags.value, tags.partial), (&Some(json!({"b": "1"})), true));
    }
}

#[test]
fn an_invalid_name_is_left_out_with_a_warning() {
    for name in ["a.b", "a b", "1st", ""] {
        let code = format!(
            "resource \"aws_x\" {name:?} {{}}\nmodule {name:?} {{ source = \"./a\" }}\nresource aws_x y {{}}"
        );
        let files = [("main.tf", code.as_str()), ("a/main.tf", "resource aws_x z {}")];
        let (facts, warnings) = try_read(&files).unwrap();
        assert_eq!(SourceFacts::parse(facts.to_json().as_bytes()).unwrap(), facts);
        assert_eq!((facts.resources.len(), warnings.len()), (1, 2));
        assert!(!facts.lacks(&Address::default().child("aws_x", name, None)));
    }
}
