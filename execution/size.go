package execution

import "reflect"

// TextBytes returns the size of all the text in o, whatever options it comes to have,
// with a byte more for each piece.
func (o *Options) TextBytes() int { return textBytes(reflect.ValueOf(o).Elem()) }

func textBytes(v reflect.Value) (size int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len() + 1
	case reflect.Pointer:
		return textBytes(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			size += textBytes(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			size += textBytes(v.Field(i))
		}
	}
	return size
}
