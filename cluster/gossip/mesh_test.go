package gossip

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
)

func start(t *testing.T, config Config) *Mesh {
	t.Helper()
	mesh, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mesh.Close() })
	return mesh
}

func server(name, cluster string) Meta {
	return Meta{Role: RoleServer, Name: name, ServerID: "id-" + name, ClusterID: cluster}
}

// joinAddress names a mesh as --join does, by the HTTP port below its own.
func joinAddress(host string, mesh *Mesh) string {
	return fmt.Sprintf("%s:%d", host, mesh.Self().Port-portOffset)
}

func await(t *testing.T, mesh *Mesh, what string, done func() bool) {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		changed := mesh.Changed()
		if done() {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("%s never saw %s; members: %+v", mesh.Self().Name, what, mesh.Members())
		}
	}
}

func names(mesh *Mesh) string {
	var names []string
	for _, member := range mesh.Members() {
		names = append(names, member.Name)
	}
	return strings.Join(names, " ")
}

func awaitNames(t *testing.T, want string, meshes ...*Mesh) {
	t.Helper()
	for _, mesh := range meshes {
		await(t, mesh, want, func() bool { return names(mesh) == want })
	}
}

// crash stops a mesh without a word to the others.
func crash(mesh *Mesh) {
	mesh.closed = true
	mesh.stop()
	mesh.joiner.tasks.Wait()
	_ = mesh.list.Shutdown()
}

// reservePort finds a port that is free for both TCP and UDP.
func reservePort(t *testing.T) int {
	t.Helper()
	mesh := start(t, Config{})
	crash(mesh)
	return mesh.Self().Port
}

func TestOneJoinListFormsTheMeshInAnyOrder(t *testing.T) {
	t.Parallel()
	ports := []int{reservePort(t), reservePort(t), reservePort(t)}
	var join []string
	for _, port := range ports {
		join = append(join, fmt.Sprintf("localhost:%d", port-portOffset))
	}
	key := bytes.Repeat([]byte{1}, 32)
	worker := start(t, Config{Join: join, Key: key, Meta: Meta{Role: RoleWorker, Name: "w", Slots: 4, Tags: []string{"gpu"}}})
	meshes := []*Mesh{worker}
	for i, port := range ports {
		meshes = append(meshes, start(t, Config{Port: port, Join: join, Key: key, Meta: server(fmt.Sprint("s", i), "")}))
	}
	awaitNames(t, "s0 s1 s2 w", meshes...)
	if got := meshes[1].Members()[3]; got.Slots != 4 || !slices.Equal(got.Tags, []string{"gpu"}) || got.Instance != worker.Self().Instance {
		t.Errorf("worker seen as %+v", got)
	}

	meta := server("s0", "c1")
	meta.HTTPPort, meta.ClusterPort = 80, 81
	if err := meshes[1].SetMeta(meta); err != nil {
		t.Fatal(err)
	}
	await(t, worker, "new metadata", func() bool { return worker.Servers()[0].ClusterID == "c1" })
	if got := worker.Servers()[0]; got.HTTPAddress() != "127.0.0.1:80" || got.ClusterAddress() != "127.0.0.1:81" {
		t.Errorf("server seen as %+v", got)
	}

	if err := errors.Join(worker.Close(), worker.Close(), worker.SetMeta(Meta{})); err != nil {
		t.Fatal(err)
	}
	awaitNames(t, "s0 s1 s2", meshes[1:]...)
}

func TestAnotherClusterIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	key1, key2 := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	for name, test := range map[string]struct {
		theirKey, ourKey []byte
		want             string
	}{
		"cluster id":   {want: "server a belongs to cluster one, and b to cluster two"},
		"other key":    {key1, key2, "--credentials"},
		"they lack it": {nil, key2, "--credentials"},
		"we lack it":   {key1, nil, "--credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t, Config{Key: test.theirKey, Meta: server("a", "one")})
			b := start(t, Config{Key: test.ourKey, Meta: server("b", "two"), Join: []string{joinAddress("127.0.0.1", a)}})
			await(t, b, "a refusal", func() bool { return b.Refusal() != nil })
			if got := b.Refusal().Error(); !strings.Contains(got, test.want) {
				t.Errorf("refusal is %q, want %q in it", got, test.want)
			}
			if names(a) != "a" || names(b) != "b" || a.Refusal() != nil {
				t.Errorf("a sees %q (%v), b sees %q", names(a), a.Refusal(), names(b))
			}
		})
	}
}

func TestNewNodeDoesNotBridgeTwoClusters(t *testing.T) {
	t.Parallel()
	a := start(t, Config{Meta: server("a", "one")})
	b := start(t, Config{Meta: server("b", "two")})
	w := start(t, Config{Meta: Meta{Role: RoleWorker, Name: "w"}, Join: []string{joinAddress("127.0.0.1", a), joinAddress("127.0.0.1", b)}})
	await(t, w, "one cluster refused", func() bool {
		w.joiner.mu.Lock()
		defer w.joiner.mu.Unlock()
		return len(w.joiner.refusals) > 0
	})
	for _, mesh := range []*Mesh{a, b, w} {
		if got := mesh.Servers(); len(got) != 1 {
			t.Errorf("%s sees servers %+v", mesh.Self().Name, got)
		}
	}

	// Once its cluster is gone, as after a restore, it follows the other.
	first, second := a, b
	if w.Servers()[0].Name == "b" {
		first, second = b, a
	}
	_ = first.Close()
	await(t, w, "the other cluster", func() bool {
		if err := w.Refusal(); err != nil {
			t.Fatal(err)
		}
		return names(w) == second.Self().Name+" w"
	})
}

func TestBlankServerThatRemembersADeadClusterIsNoRefusal(t *testing.T) {
	t.Parallel()
	old := start(t, Config{Meta: server("old", "one")})
	blank := start(t, Config{Meta: server("blank", ""), Join: []string{joinAddress("127.0.0.1", old)}})
	awaitNames(t, "blank old", blank)
	crash(old)
	recovered := start(t, Config{Meta: server("recovered", "two"), Join: []string{joinAddress("127.0.0.1", blank)}})
	await(t, recovered, "the blank server", func() bool {
		if err := recovered.Refusal(); err != nil {
			t.Fatal(err)
		}
		return names(recovered) == "blank recovered"
	})
}

func TestRestartedServerReplacesItsFormerSelf(t *testing.T) {
	t.Parallel()
	a := start(t, Config{Meta: server("a", "one")})
	config := Config{Meta: server("b", "one"), Join: []string{joinAddress("127.0.0.1", a)}}
	b := start(t, config)
	awaitNames(t, "a b", a, b)
	crash(b)
	b = start(t, config)
	await(t, a, "the new process", func() bool {
		return slices.ContainsFunc(a.Members(), func(m Member) bool { return m.Instance == b.Self().Instance })
	})
	if got := a.Members(); len(got) != 2 || got[1].Port != b.Self().Port {
		t.Errorf("members are %+v", got)
	}
}

// cuttable drops both packets and streams while cut is set.
type cuttable struct {
	memberlist.NodeAwareTransport
	cut *atomic.Bool
}

func (c cuttable) WriteToAddress(b []byte, a memberlist.Address) (time.Time, error) {
	if c.cut.Load() {
		return time.Now(), nil
	}
	return c.NodeAwareTransport.WriteToAddress(b, a)
}

func (c cuttable) DialAddressTimeout(a memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if c.cut.Load() {
		return nil, errors.New("link is cut")
	}
	return c.NodeAwareTransport.DialAddressTimeout(a, timeout)
}

func TestLongPartitionHealsThroughRememberedAddresses(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	tune := func(c *memberlist.Config) {
		c.Transport = cuttable{c.Transport.(memberlist.NodeAwareTransport), &cut}
		c.ProbeInterval, c.ProbeTimeout = 100*time.Millisecond, 50*time.Millisecond
		c.GossipToTheDeadTime = 0 // every partition outlasts it
	}
	// Neither has the other in its join list.
	seed := start(t, Config{Meta: server("seed", "one"), tune: tune})
	join := []string{joinAddress("127.0.0.1", seed)}
	a := start(t, Config{Meta: server("a", "one"), Join: join, tune: tune})
	b := start(t, Config{Meta: server("b", "one"), Join: join, tune: tune})
	awaitNames(t, "a b seed", a, b)
	crash(seed)
	cut.Store(true)
	awaitNames(t, "a", a)
	awaitNames(t, "b", b)
	cut.Store(false)
	awaitNames(t, "a b", a, b)
}

func TestMetadataNeverOverflows(t *testing.T) {
	t.Parallel()
	meta := Meta{Role: RoleWorker, Name: strings.Repeat("n", 128)}
	for i := range 1000 {
		meta.Tags = append(meta.Tags, fmt.Sprint("tag-", i))
	}
	a := start(t, Config{Meta: server("a", "")})
	w := start(t, Config{Meta: meta, Join: []string{joinAddress("127.0.0.1", a)}})
	awaitNames(t, "a "+meta.Name, a)
	if tags := a.Members()[1].Tags; len(tags) == 0 || !slices.Equal(tags, meta.Tags[:len(tags)]) {
		t.Errorf("tags are %q", tags)
	}
	if err := w.SetMeta(Meta{Release: strings.Repeat("r", 600)}); err == nil {
		t.Error("oversized metadata was accepted")
	}
}

func TestParseSeeds(t *testing.T) {
	for text, want := range map[string]string{
		"titan-1": "titan-1 7402", " 10.0.0.1:8000 ": "10.0.0.1 8002", "::1": "::1 7402", "[::1]": "::1 7402", "[::1]:80": "::1 82",
		"http://a:7400": "", "http://a": "", "a:0": "", "a:65534": "", "a:http": "", ":7400": "", "a b": "",
	} {
		got := ""
		if seeds, err := parseSeeds([]string{text}); err == nil {
			got = fmt.Sprint(seeds[0].host, " ", seeds[0].port)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
