package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML returns the workflow as a file that ParseWorkflow reads back.
func (w *Workflow) YAML() ([]byte, error) { return writeYAML(w) }

// YAML returns the schedule as a file that ParseSchedule reads back.
func (s *Schedule) YAML() ([]byte, error) { return writeYAML(s) }

// writeYAML goes by way of JSON, which has the fields' names, order and forms.
func writeYAML(definition any) ([]byte, error) {
	text, err := json.Marshal(definition)
	if err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	root, err := readJSON(text)
	if err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	restyle(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(root), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	return out.Bytes(), nil
}

func restyle(n *yaml.Node) {
	switch {
	case n.Tag == "!!float":
		n.Tag = "" // or a whole number would be written with its tag
	case n.Value == "<<" || strings.ContainsAny(n.Value, "\n\u0085\u2028\u2029"):
		// The encoder leaves << bare, and its blocks lose some leading blanks.
		n.Style = yaml.DoubleQuotedStyle
	case n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.ScalarNode:
		n.Style = yaml.FlowStyle
	}
	for _, child := range n.Content {
		restyle(child)
	}
}
