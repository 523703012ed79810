package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// text returns a scalar as it was typed.
func (d *decoder) text(n *yaml.Node) (string, bool) {
	if n = resolve(n); n.Kind != yaml.ScalarNode {
		d.refuse(n, `found %s where a single value belongs: quote a value that starts with { or [ or holds ": "`, describe(n))
		return "", false
	}
	return n.Value, d.checkTag(n)
}

// texts reads a list, or one value as a list of one.
func (d *decoder) texts(n *yaml.Node) []string {
	items := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && n.Value == "":
		return nil
	case n.Kind != yaml.SequenceNode:
		items = []*yaml.Node{n}
	}
	texts := make([]string, 0, len(items))
	for _, item := range items {
		if text, ok := d.text(item); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func decodeScalar[T any](d *decoder, n *yaml.Node, target *T, parse func(string) (T, error)) {
	text, ok := d.text(n)
	if !ok {
		return
	}
	value, err := parse(text)
	if err != nil {
		d.refuse(n, "%v", err)
		return
	}
	*target = value
}

func parseInt(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s is too large", text)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return n, nil
}

func parseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return f, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

func (d *decoder) command(n *yaml.Node) Command {
	if n.Kind == yaml.SequenceNode {
		return Command{Argv: d.texts(n)}
	}
	if d.source.startsWithBang(n) {
		d.refuse(n, "YAML drops the ! that starts this command: quote the whole command")
	}
	text, _ := d.text(n)
	return Command{Shell: text}
}

func (d *decoder) each(n *yaml.Node) Each {
	var each Each
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if item = resolve(item); item.Kind != yaml.ScalarNode {
				each.Items = append(each.Items, string(d.appendJSON(nil, item)))
			} else if text, ok := d.text(item); ok {
				each.Items = append(each.Items, text)
			}
		}
		return each
	case n.Kind == yaml.MappingNode:
		var r eachRange
		before := len(d.errors)
		if d.decodeStruct(n, reflect.ValueOf(&r).Elem()); r.Range != nil {
			return Each{Range: *r.Range}
		}
		if len(d.errors) > before {
			return each
		}
	case n.Value != "":
		return Each{From: n.Value}
	}
	d.refuse(n, "write a list, {range: N} or JOB.KEY")
	return each
}

// appendJSON writes a node as compact JSON. What JSON cannot spell as it was
// typed, such as 010 or no, becomes a string.
func (d *decoder) appendJSON(out []byte, n *yaml.Node) []byte {
	n = resolve(n)
	d.checkTag(n)
	separate := func() {
		if last := out[len(out)-1]; last != '[' && last != '{' {
			out = append(out, ',')
		}
	}
	switch {
	case n.Kind == yaml.MappingNode:
		out = append(out, '{')
		d.pairs(n, func(key, value *yaml.Node) {
			separate()
			out = d.appendJSON(append(appendJSONString(out, key.Value), ':'), value)
		})
		return append(out, '}')
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range n.Content {
			separate()
			out = d.appendJSON(out, item)
		}
		return append(out, ']')
	case isNull(n):
		return append(out, "null"...)
	case n.Tag == "!!bool" && json.Valid([]byte(strings.ToLower(n.Value))):
		return append(out, strings.ToLower(n.Value)...)
	case n.Tag != "!!str" && json.Valid([]byte(n.Value)):
		return append(out, n.Value...)
	}
	return appendJSONString(out, n.Value)
}

func appendJSONString(out []byte, text string) []byte {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}
