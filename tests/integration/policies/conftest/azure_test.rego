package main

deny contains "a test is no policy" if true
