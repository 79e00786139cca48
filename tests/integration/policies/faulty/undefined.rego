package undefined

denny contains "misspelt"
