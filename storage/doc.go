// Package storage has a package below it for each kind of store. A program imports the one that it needs, for its effect.
package storage
