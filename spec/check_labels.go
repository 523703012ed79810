package spec

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CheckLabels refuses labels that a run cannot have. The error is an *Error.
func CheckLabels(labels map[string]string) error {
	if len(labels) > MaxLabels {
		return Errorf(CodeTooLarge, "there are %d labels, and the limit is %d", len(labels), MaxLabels)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if err := CheckName("label", name); err != nil {
			return err
		}
		switch value := labels[name]; {
		case len(value) > MaxLabelBytes:
			return Errorf(CodeTooLarge, "label %s has %d bytes, and the limit is %d", name, len(value), MaxLabelBytes)
		case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
			return Errorf(CodeInvalid, "label %s must be UTF-8 text without control characters", name)
		}
	}
	return nil
}
