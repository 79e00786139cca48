package scalar

deny := false
