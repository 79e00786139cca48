package formats

warn contains sprintf(it[0], it[1]) if {
	some it in [
		["%s|%d|%v|%s|%d|%f|%t", [22, "a", 1.5, null, 1.5, 2, true]],
		["%.1f|%5d|%-5s|%05d|%+d|%8.3f|%.2s|100%%", [2.26, 3, "a", -3, 4, 1.5, "abc"]],
		["%v %v %s", [{"a": {1}, "b": set()}, ["x", 1, null], {"k": "v"}]],
		["%s %s", ["missing"]],
		["%s", ["extra", 1, "b", 1.5]],
		["%+v %#v %x %x %q %v %", [[1], "a", "hi", 255, "a\"b", 1234567.5]],
		["%[2]s %[1]s", ["a", "b"]],
	]
}
