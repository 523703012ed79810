package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Cache lets a job take the result of an equal job that has completed before. In a
// file it is true, false or {ttl: 7d}. The zero value is true.
type Cache struct {
	// Off lets one job opt out of its workflow's defaults.
	Off bool
	// TTL, unless zero, is the age past which a result is not taken.
	TTL Duration
}

type cacheFields struct {
	TTL *Duration `json:"ttl"`
}

const zeroTTL = "a ttl of 0 would let no result be taken: write cache: false, or cache: true for no limit"

// MarshalJSON writes true, false or {"ttl": "7d"}.
func (c Cache) MarshalJSON() ([]byte, error) {
	if c.Off || c.TTL == 0 {
		return json.Marshal(!c.Off)
	}
	return json.Marshal(cacheFields{&c.TTL})
}

// UnmarshalJSON reads true, false or {"ttl": "7d"}.
func (c *Cache) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "null":
		return nil
	case "true", "false":
		*c = Cache{Off: string(data) == "false"}
		return nil
	}
	var fields cacheFields
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&fields) != nil {
		return errors.New(`cache must be true, false or {"ttl": DURATION}`)
	}
	if fields.TTL != nil && *fields.TTL == 0 {
		return errors.New("cache: " + zeroTTL)
	}
	*c = Cache{TTL: valueOf(fields.TTL)}
	return nil
}

func (d *decoder) cache(n *yaml.Node) Cache {
	if n.Kind != yaml.MappingNode {
		on, err := parseBool(n.Value)
		if err != nil {
			d.refuse(n, "found %s: write true, false or {ttl: 7d}", describe(n))
		}
		return Cache{Off: !on}
	}
	var fields cacheFields
	before := len(d.errors)
	if d.decodeStruct(n, reflect.ValueOf(&fields).Elem()); len(d.errors) == before && fields.TTL != nil && *fields.TTL == 0 {
		d.refuse(n, zeroTTL)
	}
	return Cache{TTL: valueOf(fields.TTL)}
}

func (c *Cache) on() bool { return c != nil && !c.Off }

func (j *Job) checkCache(r *report) {
	if j.Cache.on() && !j.isRun() {
		r.fail("cache", "only a job of type run has a result to keep: remove this")
	}
}

// checkWorkspaceUse warns of a job that seems to read its parent's files from the
// workspace, of which the cache knows nothing. To ask for the parent's worker while
// naming no input is the sign of that.
func (g *graph) checkWorkspaceUse(defaults JobOptions) {
	cached := func(j *Job) bool { return j.isRun() && (j.Cache.on() || j.Cache == nil && defaults.Cache.on()) }
	for i := range int32(len(g.jobs)) {
		job := &g.jobs[i]
		if !valueOf(job.Affinity) && (job.Affinity != nil || !valueOf(defaults.Affinity)) || !job.isRun() {
			continue
		}
		at := slices.IndexFunc(g.parents(i), func(p int32) bool {
			parent := &g.jobs[p]
			return parent.isRun() && (cached(parent) || cached(job)) && !job.readsFrom(parent.ID)
		})
		if at >= 0 {
			g.at(i)
			g.warn("affinity", "the cache neither sees nor restores files in the workspace: if this job reads files of %.128q, list them under artifacts there and inputs here",
				g.jobs[g.parents(i)[at]].ID)
		}
	}
}

func (j *Job) readsFrom(id string) bool {
	names := func(source string) bool {
		rest, ok := strings.CutPrefix(source, id)
		return ok && strings.IndexAny(rest, "./") == 0
	}
	for _, source := range j.Inputs {
		if names(source) {
			return true
		}
	}
	return j.Each != nil && names(j.Each.From)
}
