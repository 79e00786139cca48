package iteration

things := {"tags": null, "name": "a", "list": [{"items": [1]}, {"items": null}]}

warn contains {"assigned": path} if {
	[path, value] := walk(things)
	value == 1
}

warn contains {"unified": path} if {
	walk(things) = [path, "a"]
}

warn contains {"whole": step} if step := walk([7])

warn contains {"output": path} if walk(things, [path, null])

warn contains {"over null": key} if some key, _ in things[_]

warn contains {"nested": item} if some item in things.list[_].items
