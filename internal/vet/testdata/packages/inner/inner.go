// Package inner is not imported by main.
package inner

var factor int

func SetFactor(n int) { factor = n }

func Scale(n int) int { return n * factor }
