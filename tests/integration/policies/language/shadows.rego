package shadows

rule := "the package's"

warn contains rule if some rule in ["a", "b"]

warn contains {"pair": [x, inner]} if {
	some x in [1, 2]
	inner := [x | some x in [5, 6]]
}

warn contains {"keys": [key, value, rule]} if {
	some key, value in {"a": 1, "b": 2}
	some [_, other] in [[0, 2]]
	value == other
}
