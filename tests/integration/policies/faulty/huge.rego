package huge

deny contains "never" if count(numbers.range(1, 10000000000)) < 0
