package object

deny[message] if message := "an object in v1"
