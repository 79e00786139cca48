package builtins

warn contains {"intersects": [
	net.cidr_intersects("10.0.0.0/8", "10.1.0.0/16"),
	net.cidr_intersects("10.1.2.3/16", "10.0.0.0/8"),
	net.cidr_intersects("10.0.0.0/8", "11.0.0.0/8"),
	net.cidr_intersects("::/0", "10.0.0.0/8"),
]}

warn contains {"matches": [
	net.cidr_contains_matches(["10.0.0.0/8", "11.0.0.0/8"], {"a": "10.1.1.1", "b": "12.0.0.0/9"}),
	net.cidr_contains_matches("10.0.0.0/8", {["10.2.0.0/16", "office"]}),
]}

warn contains {"hashes": [crypto.sha1("a"), crypto.sha256("a")]}

warn contains {"lists": [array.flatten([1, [2, [3]]]), numbers.range(3, 1), numbers.range_step(0, 5, 2), net.cidr_expand("10.0.0.0/31")]}

warn contains {"yaml": yaml.unmarshal("a: [1, b]"), "patched": json.patch({}, [{"op": "add", "path": "/a", "value": 1}])}

# A built-in that fails is undefined.
warn_slips contains "to_number" if to_number(input.format_version) / 0 == 1

warn_slips contains "intersects" if not net.cidr_intersects(input.format_version, "10.0.0.0/8")

warn_slips contains "the rest goes on" if input.format_version

warn contains {"patterns": [
	regex.match(`^[\w-.]+\s\d{2}\b`, "a-b.c 12!"),
	regex.match(`^\w+$`, "é"),
	regex.match(`(?i)^PROD\\d`, `prod\d`),
	regex.find_n(`\D+`, "a1bc22", -1),
	regex.find_all_string_submatch_n(`(\w)=(\S)`, "a=1 b=2", -1),
	regex.replace("a  b", `\s+`, "-"),
	regex.split(`\W`, "a.b"),
	regex.is_valid("("),
]}
