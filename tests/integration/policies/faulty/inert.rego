package inert

deny contains "never" if {
	input.plan.nothing
	http.send({"method": "GET", "url": "http://127.0.0.1:9"})
}
