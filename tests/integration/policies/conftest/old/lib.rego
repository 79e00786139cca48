package old.lib

resources[it] {
	[path, value] := walk(input.planned_values.root_module)
	path[count(path) - 1] == "resources"
	it := value[_]
}
