package fsm

import (
	"maps"
	"slices"
	"strings"
)

// An output that holds a secret is stored twice under its key: first as the job
// wrote it, which lookup finds for the jobs that read it, and then masked, which
// is what views show. So it stays masked when the secret changes,
// and on every release that reads format 1. If the key holds a secret, a third pair
// between those two has the masked key for its value.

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

// shown returns an output as people see it, and whether that is masked.
func (j *job) shown(key string) (value string, masked bool) {
	for _, pair := range j.detail().Outputs {
		if name, text, _ := strings.Cut(pair, "="); name == key {
			value = text
		}
	}
	written, _ := lookup(j.detail().Outputs, key)
	return value, value != written
}

// shownOutputs returns all outputs as people see them.
func (j *job) shownOutputs() map[string]string {
	stored := j.detail().Outputs
	shown := unpair(stored)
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

// Masked returns the items that come from the output and that people see masked.
func (o ItemOutputs) Masked(s *State) map[string]bool {
	r, items := s.run(o.source.Key.run()), map[string]bool{}
	for writer := range s.writers(r, o.source) {
		if _, masked := writer.shown(o.key); !masked {
			continue
		}
		written, _ := lookup(writer.detail().Outputs, o.key)
		if writer != o.source {
			items[written] = true
			continue
		}
		list, _ := parseItems(written)
		for i, shown := range s.shownItems(r, writer, o.key, len(list)) {
			if shown != list[i] {
				items[list[i]] = true
			}
		}
	}
	return items
}

// item returns the text of an item, masked as the output that it came from is.
func (v viewer) item(r *run, j *job) string {
	d := j.detail()
	if !j.isItem() || j.settings.Each.From == nil || len(r.secrets) == 0 {
		return d.Item
	}
	from, group := j.settings.Each.From, v.job(r, d.Group.position()).detail()
	source, index := v.jobByID(r, from.Job), j.Key.position()-group.FirstItem
	if source.detail().Items == group.Items {
		if text, masked := v.job(r, source.detail().FirstItem+index).shown(from.Key); masked {
			return text
		}
		return d.Item
	}
	list, known := v.lists[d.Group]
	if !known {
		list = v.shownItems(r, source, from.Key, int(group.Items))
		v.lists[d.Group] = list
	}
	if int(index) < len(list) {
		return list[index]
	}
	return d.Item
}

// shownItems returns the n items that came from an output as people see them, or
// nothing if it is not masked.
func (s *State) shownItems(r *run, source *job, key string, n int) (list []string) {
	if source.settings.Each != nil {
		for item := range s.itemsOf(r, source) {
			if _, ok := lookup(item.detail().Outputs, key); ok {
				text, _ := item.shown(key)
				list = append(list, text)
			}
		}
		return list
	}
	text, masked := source.shown(key)
	if !masked {
		return nil
	}
	if list, _ = parseItems(text); len(list) != n {
		return slices.Repeat([]string{MaskedText}, n)
	}
	return list
}

// RunSecrets returns the secrets that any job of a run names. A job can come by
// all of them, through inputs or the workspace.
func (s *State) RunSecrets(tenant, id string) []SealedSecret {
	number, ok := s.runIDs.Get(scoped(tenant, id))
	if !ok {
		return nil
	}
	var secrets []SealedSecret
	for _, name := range s.run(number).secrets {
		secrets = append(secrets, s.SealedSecret(tenant, name))
	}
	return secrets
}

// SecretSet stands for the names that RunSecrets looks up. It differs once a run
// has gained a name, or its id is another run's. It is zero if there are none.
type SecretSet struct {
	run   uint64
	names int
}

// SecretSet returns that of a run.
func (s *State) SecretSet(tenant, id string) SecretSet {
	number, ok := s.runIDs.Get(scoped(tenant, id))
	if !ok || len(s.run(number).secrets) == 0 {
		return SecretSet{}
	}
	return SecretSet{number, len(s.run(number).secrets)}
}

// SealedSecret returns what PutSecret stored, for no variable.
func (s *State) SealedSecret(tenant, name string) SealedSecret {
	if stored, ok := s.secrets.Get(scoped(tenant, name)); ok {
		return SealedSecret{Name: name, Sealed: stored.Sealed, SetAt: stored.UpdatedAt}
	}
	return SealedSecret{Name: name}
}

// ChangedSecrets names those of a running attempt that have been set or deleted
// since it started, and says when that was.
func (s *State) ChangedSecrets(fence uint64) (names []string, startedAt int64) {
	key, ok := s.running.Get(fence)
	if !ok {
		return nil, 0
	}
	r := s.run(key.run())
	j := s.job(r, key.position())
	startedAt = j.lastAttempt().StartedAt
	for _, pair := range j.settings.Secrets {
		_, name, _ := strings.Cut(pair, "=")
		if now := s.SealedSecret(r.Tenant, name); now.Sealed == nil || now.SetAt > startedAt {
			names = append(names, name)
		}
	}
	return names, startedAt
}
