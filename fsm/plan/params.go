package plan

import (
	"slices"
	"strings"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/spec"
)

// Param is a name that a caller may set.
type Param struct {
	Name     string `msgpack:"name"`
	Default  string `msgpack:"default,omitempty"`
	Required bool   `msgpack:"required,omitempty"`
}

// Bind returns the value of every param, given those that a caller has set.
func (p *Plan) Bind(given []string) ([]string, error) {
	values := pairs.Map(given)
	var bound, names []string
	for _, declared := range p.Params {
		names = append(names, declared.Name)
	}
	for _, pair := range given {
		name, value, _ := strings.Cut(pair, "=")
		switch _, known := slices.BinarySearch(names, name); {
		case len(names) == 0:
			return nil, spec.Errorf(spec.CodeInvalid, "the workflow has no params, so %s cannot be set: declare it under params", name)
		case !known:
			return nil, spec.Errorf(spec.CodeInvalid, "the workflow has no param %s: it has %s", name, strings.Join(names, ", "))
		case len(value) > format.MaxParamBytes:
			return nil, spec.Errorf(spec.CodeTooLarge, "param %s has %d bytes, and the limit is %d", name, len(value), format.MaxParamBytes)
		case strings.ContainsRune(value, 0):
			return nil, spec.Errorf(spec.CodeInvalid, "param %s has a NUL byte, which no environment variable can hold", name)
		}
	}
	for _, declared := range p.Params {
		value, ok := values[declared.Name]
		if !ok && declared.Required {
			return nil, spec.Errorf(spec.CodeInvalid, "param %s is required: give it a value", declared.Name)
		}
		if !ok {
			value = declared.Default
		}
		bound = append(bound, declared.Name+"="+value)
	}
	return bound, nil
}
