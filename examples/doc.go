// Package examples holds the tests of the programs in its folders.
package examples
