package fsm

import (
	"slices"
	"strings"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/cachekey"
	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/fsm/record"
)

// A key decides what a Reuse does, so what it covers is part of the format. The run's
// id and correlation id are left out, as are the addresses of services: they differ
// between equal runs. The scheduled time is not, or a backfill would repeat its first day.

// baseKey is the part of a key that cannot change once a job's parents have ended.
type baseKey struct {
	Tenant  string   `msgpack:"tenant"`
	Argv    []string `msgpack:"argv"`
	Env     []string `msgpack:"env"`
	Payload string   `msgpack:"payload"`
	At      int64    `msgpack:"at"`
	Date    string   `msgpack:"date"`
	// Tags choose the kind of machine.
	Tags    []string   `msgpack:"tags"`
	Options any        `msgpack:"options"`
	Inputs  []inputKey `msgpack:"inputs"`
	Files   []inputKey `msgpack:"files"`
	// AddedByJob keeps a job that is denied some secrets from the result of one that is not.
	AddedByJob bool `msgpack:"added_by_job"`
}

type inputKey struct {
	Name string `msgpack:"name"`
	Path string `msgpack:"path"`
	// Gathered tells the list of a fan-out of one item from a plain value.
	Gathered bool        `msgpack:"gathered"`
	Writers  []writerKey `msgpack:"writers"`
}

// writerKey is what one job, or one item, gives to an input.
type writerKey struct {
	Item   string    `msgpack:"item"`
	State  string    `msgpack:"state"`
	Value  string    `msgpack:"value"`
	Absent bool      `msgpack:"absent"`
	Masked bool      `msgpack:"masked"`
	Files  blob.Hash `msgpack:"files"`
}

type wholeKey struct {
	Base string `msgpack:"base"`
	// Job is what TITAN_JOB holds. That of an item ends in its TITAN_INDEX.
	Job     string      `msgpack:"job"`
	Item    string      `msgpack:"item"`
	Bundles []string    `msgpack:"bundles"`
	Secrets []secretKey `msgpack:"secrets"`
}

// secretKey has a secret's revision. It is sealed afresh whenever it is set, so its
// sealed bytes give no way to test a guess.
type secretKey struct {
	Variable string `msgpack:"variable"`
	Name     string `msgpack:"name"`
	Sealed   []byte `msgpack:"sealed"`
	SetAt    int64  `msgpack:"set_at"`
}

// cacheKey returns the key that an attempt of a job would have now, and the number of
// bytes that it hashed.
func (s *State) cacheKey(r *record.Run, j *record.Job) (string, int) {
	key, hashed := wholeKey{Job: j.ID, Item: j.Details().Item, Bundles: r.Bundles}, 0
	if j.IsItem() {
		key.Base = s.JobAt(r, j.Details().Group.Position()).Caching().Base
	} else {
		key.Base, hashed = s.baseKey(r, j)
	}
	for _, pair := range j.Settings.Secrets {
		variable, name, _ := strings.Cut(pair, "=")
		secret := s.SealedSecret(r.Tenant, name)
		key.Secrets = append(key.Secrets, secretKey{Variable: variable, Name: name, Sealed: secret.Sealed, SetAt: secret.SetAt})
	}
	sum, more := cachekey.Of(key)
	return sum, hashed + more
}

func (s *State) baseKey(r *record.Run, j *record.Job) (string, int) {
	d := j.Settings
	key := baseKey{
		Tenant: r.Tenant, Argv: j.Argv, Env: pairs.Of(pairs.Map(slices.Concat(r.Env, r.Params, d.Env))), Payload: r.Payload,
		At: r.ScheduledAt, Date: r.ScheduledDate, Tags: d.Tags, Options: d.Options(), AddedByJob: d.AddedByJob,
	}
	for _, in := range d.Inputs {
		source := s.JobByID(r, in.Job)
		input := inputKey{Name: in.Name, Gathered: source.Settings.Each != nil}
		for writer := range s.writers(r, source) {
			value, present := pairs.Lookup(writer.Details().Outputs, in.Key)
			_, masked := writer.Shown(in.Key)
			input.Writers = append(input.Writers, writerKey{
				Item: writer.Details().Item, State: string(writer.Phase.State()), Value: value, Absent: !present, Masked: masked,
			})
		}
		key.Inputs = append(key.Inputs, input)
	}
	for _, in := range d.FileInputs {
		source := s.JobByID(r, in.Job)
		input := inputKey{Name: in.Name, Path: in.Path, Gathered: source.Settings.Each != nil}
		for writer := range s.writers(r, source) {
			input.Writers = append(input.Writers, writerKey{Files: writer.ArtifactDigest(in.Path)})
		}
		key.Files = append(key.Files, input)
	}
	return cachekey.Of(key)
}
