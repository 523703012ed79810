package fsm

import (
	"slices"
	"strings"
)

// An output that holds a secret is stored twice under its key: first as the job
// wrote it, which lookup finds for the jobs that read it, and then masked, which
// is what unpair leaves for views. So it stays masked when the secret changes,
// and on every release that reads format 1.

// MaskedText stands for a whole value in which a secret's place cannot be told.
const MaskedText = "***"

// MaskOutputs stores, beside each output that mask changes, what people are shown.
func (c *Finish) MaskOutputs(mask func(key, value string) (shownKey, shownValue string)) {
	written := c.Outputs
	c.Outputs = slices.Clip(written)
	for _, pair := range written {
		key, value, _ := strings.Cut(pair, "=")
		if _, shown := mask(key, value); shown != value {
			c.Outputs = append(c.Outputs, key+"="+shown)
		}
	}
}

// shown returns an output as people see it, and whether that is masked.
func (j *job) shown(key string) (value string, masked bool) {
	found := 0
	for _, pair := range j.detail().Outputs {
		if name, text, _ := strings.Cut(pair, "="); name == key {
			value = text
			found++
		}
	}
	return value, found > 1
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
