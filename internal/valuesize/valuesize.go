// Package valuesize weighs values, for setting limits by.
package valuesize

import "github.com/natron/natron/value"

// Of estimates the bytes of memory that v takes.
func Of(v value.Value) int {
	const slot = 32
	size := slot
	switch v := v.(type) {
	case value.String:
		size += v.Len()
	case value.List:
		for _, item := range v.All() {
			size += Of(item)
		}
	case value.Map:
		size += slot
		for k, item := range v.All() {
			name, _ := k.(value.String)
			size += slot + name.Len() + Of(item)
		}
	}
	return size
}
