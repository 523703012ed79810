package fsm

import (
	"slices"
	"strings"

	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/fsm/record"
)

// MaskedText stands for a whole value in which a secret's place cannot be told.
const MaskedText = "***"

// MaskOutputs stores, beside each output that mask changes, what people are shown.
func (c *Finish) MaskOutputs(mask func(key, value string) (shownKey, shownValue string)) {
	written := c.Outputs
	c.Outputs = slices.Clip(written)
	for _, pair := range written {
		key, value, _ := strings.Cut(pair, "=")
		shownKey, shown := mask(key, value)
		if shownKey != key {
			c.Outputs = append(c.Outputs, key+"="+shownKey)
		}
		if shownKey != key || shown != value {
			c.Outputs = append(c.Outputs, key+"="+shown)
		}
	}
}

// Masked returns the items that come from the output and that people see masked.
func (o ItemOutputs) Masked(s *State) map[string]bool {
	r, items := s.RunAt(o.source.Key.Run()), map[string]bool{}
	for writer := range s.writers(r, o.source) {
		if _, masked := writer.Shown(o.key); !masked {
			continue
		}
		written, _ := pairs.Lookup(writer.Details().Outputs, o.key)
		if writer != o.source {
			items[written] = true
			continue
		}
		list, _ := parseItems(written)
		for i, shown := range s.ShownItems(r, writer, o.key, len(list)) {
			if shown != list[i] {
				items[list[i]] = true
			}
		}
	}
	return items
}

// ShownItems returns the n items that came from an output as people see them, or
// nothing if it is not masked.
func (s *State) ShownItems(r *record.Run, source *record.Job, key string, n int) (list []string) {
	if source.Settings.Each != nil {
		for item := range s.ItemsOf(r, source) {
			if _, ok := pairs.Lookup(item.Details().Outputs, key); ok {
				text, _ := item.Shown(key)
				list = append(list, text)
			}
		}
		return list
	}
	text, masked := source.Shown(key)
	if !masked {
		return nil
	}
	if list, _ = parseItems(text); len(list) != n {
		return slices.Repeat([]string{MaskedText}, n)
	}
	return list
}
