package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/titan/titan/fsm/pairs"
)

// An output that holds a secret is stored twice under its key: first as the job
// wrote it, which pairs.Lookup finds for the jobs that read it, and then masked, which
// is what views show. So it stays masked when the secret changes,
// and on every release that reads format 1. If the key holds a secret, a third pair
// between those two has the masked key for its value.

// Shown returns an output as people see it, and whether that is masked.
func (j *Job) Shown(key string) (value string, masked bool) {
	for _, pair := range j.Details().Outputs {
		if name, text, _ := strings.Cut(pair, "="); name == key {
			value = text
		}
	}
	written, _ := pairs.Lookup(j.Details().Outputs, key)
	return value, value != written
}

// ShownOutputs returns all outputs as people see them.
func (j *Job) ShownOutputs() map[string]string {
	stored := j.Details().Outputs
	shown := pairs.Map(stored)
	if len(shown) == len(stored) {
		return shown
	}
	texts := map[string][]string{}
	for _, pair := range stored {
		key, text, _ := strings.Cut(pair, "=")
		texts[key] = append(texts[key], text)
	}
	// In order, so that keys which look alike once masked give the same answer each time.
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if list := texts[key]; len(list) == 3 {
			delete(shown, key)
			shown[list[1]] = list[2]
		}
	}
	return shown
}
