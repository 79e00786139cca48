package old

warn[{"v0": [all([true, 1]), all(set()), any([]), any({true}), set_diff({1, 2}, {2}), net.cidr_overlap("10.0.0.0/8", "10.0.0.1")]}] {
	not re_match("^x", input.format_version)
}
