package ship

import (
	"reflect"

	"github.com/flint/flint/internal/ship/image"
)

// TypeID returns a number that names t in every process of this executable. It reports false for
// a type made at run time by package reflect.
func TypeID(t reflect.Type) (uint64, bool) { return image.TypeID(t) }

// TypeByID is the inverse of TypeID. It reports false for a number that names no type.
func TypeByID(id uint64) (reflect.Type, bool) { return image.TypeByID(id) }

// BinaryHash identifies this executable: processes with the same hash can exchange parcels.
func BinaryHash() (string, error) { return image.Hash() }
