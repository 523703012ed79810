// Package format holds what servers of different releases must agree on: the least
// format in which a value can be stored, and the limits that decide what an entry does.
//
// msgpack skips a field that it does not know, so a server of an earlier release
// would apply an entry that has one to a different state. A field that came after
// format 1 therefore says when, with a tag such as format:"2".
package format

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// Need is a format, and the stored name of what calls for it.
type Need struct {
	Format int
	Name   string
}

// Least returns the need of the newest field that is set anywhere in value. Of
// several that are equally new, it names the first.
func Least(value any) Need {
	need, v := Need{Format: 1}, reflect.ValueOf(value)
	if walk := walkerOf(v.Type()); walk != nil {
		walk(v, &need)
	}
	return need
}

// A walker raises a need to that of a value. It is nil for a type in which no field
// has a tag, so the cost of a walk is in the parts of a value that could have one.
type walker func(reflect.Value, *Need)

var walkers sync.Map

func walkerOf(t reflect.Type) walker {
	known, ok := walkers.Load(t)
	if !ok {
		known, _ = walkers.LoadOrStore(t, newWalker(t))
	}
	return known.(walker)
}

func newWalker(t reflect.Type) walker {
	switch t.Kind() {
	case reflect.Struct:
		return structWalker(t)
	case reflect.Pointer:
		if walk := walkerOf(t.Elem()); walk != nil {
			return func(v reflect.Value, need *Need) {
				if !v.IsNil() {
					walk(v.Elem(), need)
				}
			}
		}
	case reflect.Slice, reflect.Array:
		if walk := walkerOf(t.Elem()); walk != nil {
			return func(v reflect.Value, need *Need) {
				for i := range v.Len() {
					walk(v.Index(i), need)
				}
			}
		}
	case reflect.Map, reflect.Interface:
		panic(fmt.Sprintf("format: %s cannot be stored, since its bytes or its fields are not fixed", t))
	}
	return nil
}

func structWalker(t reflect.Type) walker {
	var walks []walker
	for field := range t.Fields() {
		name, stored := StoredName(field)
		if !stored {
			continue
		}
		index, own := field.Index[0], Need{Format: Of(field), Name: name}
		if own.Format > 1 {
			walks = append(walks, func(v reflect.Value, need *Need) {
				if own.Format > need.Format && isSet(v.Field(index)) {
					*need = own
				}
			})
		}
		if walk := walkerOf(field.Type); walk != nil {
			walks = append(walks, func(v reflect.Value, need *Need) { walk(v.Field(index), need) })
		}
	}
	if len(walks) == 0 {
		return nil
	}
	return func(v reflect.Value, need *Need) {
		for _, walk := range walks {
			walk(v, need)
		}
	}
}

// isSet is false for what omitempty leaves out.
func isSet(v reflect.Value) bool {
	if v.Kind() == reflect.Slice {
		return v.Len() > 0
	}
	return !v.IsZero()
}

// StoredName returns the key under which msgpack stores a field, if it does.
func StoredName(field reflect.StructField) (name string, stored bool) {
	name, _, _ = strings.Cut(field.Tag.Get("msgpack"), ",")
	return name, name != "-" && (field.IsExported() || field.Anonymous)
}

// Of returns the format that brought a field.
func Of(field reflect.StructField) int {
	tag, tagged := field.Tag.Lookup("format")
	if !tagged {
		return 1
	}
	format, err := strconv.Atoi(tag)
	if err != nil || !strings.HasSuffix(field.Tag.Get("msgpack"), ",omitempty") {
		panic(fmt.Sprintf("format: field %s needs a number in its format tag, and omitempty to stay out of earlier formats", field.Name))
	}
	return format
}
