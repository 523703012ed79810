// Package cachekey hashes the description of a job in a canonical form, which is part
// of the stored format.
//
// A struct is its fields that are set, in order of stored name, each after that name.
// So neither the order of fields nor a new one that is unset changes a key. A field
// with the tag cache:"-" is left out. Texts and lists follow their lengths.
package cachekey

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/titan/titan/fsm/format"
)

// Of returns the key of a value, and the size of its canonical form.
func Of(value any) (key string, size int) {
	form := appendValue(make([]byte, 0, 512), reflect.ValueOf(value))
	sum := sha256.Sum256(form)
	return hex.EncodeToString(sum[:]), len(form)
}

func appendText(form []byte, text string) []byte {
	return append(binary.AppendUvarint(form, uint64(len(text))), text...)
}

func appendValue(form []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return appendText(form, v.String())
	case kind == reflect.Bool && v.Bool():
		return append(form, 1)
	case kind == reflect.Bool:
		return append(form, 0)
	case v.CanInt():
		return binary.AppendVarint(form, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(form, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(form, math.Float64bits(v.Float()))
	case kind == reflect.Pointer, kind == reflect.Interface:
		return appendValue(form, v.Elem())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return appendText(form, string(v.Bytes()))
	case kind == reflect.Slice, kind == reflect.Array:
		form = binary.AppendUvarint(form, uint64(v.Len())) //nolint:gosec // a length is not negative
		for i := range v.Len() {
			form = appendValue(form, v.Index(i))
		}
		return form
	case kind == reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if value := v.Field(f.index); isSet(value) {
				form = appendValue(appendText(form, f.name), value)
			}
		}
		return append(form, 0)
	}
	panic(fmt.Sprintf("cachekey: a %s has no canonical form", v.Kind()))
}

// isSet is the same for an empty list and none, since a snapshot keeps no difference.
func isSet(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		return v.Len() > 0
	case reflect.Struct:
		return slices.ContainsFunc(fieldsOf(v.Type()), func(f field) bool { return isSet(v.Field(f.index)) })
	default:
		return !v.IsZero()
	}
}

type field struct {
	name  string
	index int
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for declared := range t.Fields() {
		name, stored := format.StoredName(declared)
		if !stored || declared.Tag.Get("cache") == "-" {
			continue
		}
		if name == "" {
			panic(fmt.Sprintf("cachekey: %s.%s has no stored name", t, declared.Name))
		}
		fields = append(fields, field{name: name, index: declared.Index[0]})
	}
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	fieldsByType.Store(t, fields)
	return fields
}
