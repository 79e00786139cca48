# Says what it is given, for tests to look at.
package echo

warn contains input if true
