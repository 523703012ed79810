package gossip

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	defaultHTTPPort = 7400
	// portOffset is how far a server's gossip port is above its HTTP port.
	portOffset = 2

	firstRetry = 25 * time.Millisecond
	// The longest waits between rounds, with and without another server in sight.
	retryJoined = 5 * time.Second
	retryAlone  = time.Second
	// warnAfter is how long servers may take to start before their silence is logged.
	warnAfter = 5 * time.Second
)

// seed is an entry of the join list.
type seed struct {
	text string // as the user wrote it
	host string
	port uint16 // for gossip
}

func parseSeeds(list []string) ([]seed, error) {
	var seeds []seed
	for _, text := range list {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		host, portText, err := net.SplitHostPort(text)
		if err != nil {
			host, portText = strings.Trim(text, "[]"), strconv.Itoa(defaultHTTPPort)
		}
		port, err := strconv.ParseUint(portText, 10, 16)
		_, notIP := netip.ParseAddr(host)
		if err != nil || port == 0 || port+portOffset > 65535 || host == "" || (notIP != nil && strings.ContainsAny(host, ":/ ")) {
			return nil, fmt.Errorf("cannot join %q: write HOST or HOST:PORT, with the server's HTTP port", text)
		}
		seeds = append(seeds, seed{text: text, host: host, port: uint16(port + portOffset)})
	}
	return seeds, nil
}

// joiner keeps trying the servers that are not members. memberlist itself gives
// up on a node 30 seconds after its death, so a long partition would never heal.
type joiner struct {
	list     *memberlist.Memberlist
	roster   *roster
	seeds    []seed
	logger   *slog.Logger
	started  time.Time
	announce chan struct{}
	tasks    sync.WaitGroup

	mu       sync.Mutex
	busy     map[string]bool
	logged   map[string]bool  // seeds whose present failure is in the log
	refusals map[string]error // by seed
}

func startJoiner(ctx context.Context, list *memberlist.Memberlist, r *roster, seeds []seed, logger *slog.Logger) *joiner {
	j := &joiner{
		list: list, roster: r, seeds: seeds, logger: logger, started: time.Now(), announce: make(chan struct{}, 1),
		busy: map[string]bool{}, logged: map[string]bool{}, refusals: map[string]error{},
	}
	j.tasks.Go(func() { j.run(ctx) })
	return j
}

func (j *joiner) run(ctx context.Context) {
	for wait := firstRetry; ; {
		present, servers := j.view()
		for _, s := range j.seeds {
			j.spawn("resolve "+s.text, func() { j.trySeed(ctx, s, present) })
		}
		for _, address := range j.roster.formerServers() {
			if !present[address] {
				j.spawn("former "+address, func() { _ = j.exchange(address) })
			}
		}
		limit := retryJoined
		if len(servers) == 0 && len(j.seeds) > 0 {
			limit = retryAlone
		}
		wait = min(wait*3/2, limit)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		case <-j.roster.serverLost:
			wait = firstRetry
		case <-j.announce:
			// Servers act on each other's metadata to form a cluster, so they
			// are told at once instead of by the next rounds of gossip.
			_, servers = j.view()
			for _, address := range servers {
				j.tasks.Go(func() { _ = j.exchange(address) })
			}
		}
	}
}

// view returns the gossip addresses of all members, and of the other servers.
func (j *joiner) view() (present map[string]bool, servers []string) {
	present = map[string]bool{}
	j.roster.mu.Lock()
	defer j.roster.mu.Unlock()
	self := j.roster.self
	present[self.gossipAddress()] = true
	for _, member := range j.roster.others {
		if address := member.gossipAddress(); member.Role == RoleServer && !present[address] && !foreign(member, self.ClusterID) {
			present[address] = true
			servers = append(servers, address)
		}
	}
	return present, servers
}

// spawn runs a task unless the last one of that key is still going, so that an
// address that never answers holds up no other.
func (j *joiner) spawn(key string, task func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.busy[key] {
		return
	}
	j.busy[key] = true
	j.tasks.Go(func() {
		task()
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.busy, key)
	})
}

// trySeed resolves the name itself, each time: the answer changes as servers
// move, and memberlist's resolver cannot be cancelled.
func (j *joiner) trySeed(ctx context.Context, s seed, present map[string]bool) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", s.host)
	if err != nil {
		j.record(ctx, s, err)
		return
	}
	var missing []string
	for _, ip := range ips {
		if address := netip.AddrPortFrom(ip.Unmap(), s.port).String(); !present[address] {
			missing = append(missing, address)
		}
	}
	if len(missing) == 0 {
		j.record(ctx, s, nil)
	}
	for _, address := range missing {
		j.spawn("seed "+address, func() {
			// A name with both an IPv4 and an IPv6 address answers on one only.
			if err := j.exchange(address); err == nil || len(missing) == len(ips) {
				j.record(ctx, s, err)
			}
		})
	}
}

func (j *joiner) exchange(address string) error {
	_, err := j.list.Join([]string{address})
	if cause := errors.Unwrap(err); cause != nil {
		return cause // the list around it adds only line breaks
	}
	return err
}

// record logs the first of a seed's failures, and keeps those that are refusals.
func (j *joiner) record(ctx context.Context, s seed, err error) {
	if ctx.Err() != nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	refusal := explain(s, err)
	if refusal == nil {
		delete(j.refusals, s.text)
	}
	switch {
	case err == nil:
		delete(j.logged, s.text)
	case refusal != nil && j.refusals[s.text] == nil:
		j.refusals[s.text] = refusal
		j.logger.Error("join refused", "error", refusal)
		j.roster.mu.Lock()
		j.roster.signal()
		j.roster.mu.Unlock()
	case refusal == nil && !j.logged[s.text] && time.Since(j.started) > warnAfter:
		j.logged[s.text] = true
		j.logger.Warn("cannot reach a server to join; still trying", "server", s.text, "gossip_port", s.port, "error", err)
	}
}

var errCredentials = errors.New(`it belongs to another cluster, or only one side has credentials; give every node --credentials from the same "titan cluster init"`)

// explain returns nil unless err shows a server that answers and will not have us.
func explain(s seed, err error) error {
	if err == nil {
		return nil
	}
	text := strings.ToLower(err.Error())
	switch {
	case strings.Contains(text, foreignMark):
		_, reason, _ := strings.Cut(err.Error(), ": ")
		return fmt.Errorf("cannot join %s: %s; correct --join, or use an empty data folder to join that cluster", s.text, reason)
	case strings.Contains(text, "encrypt"), strings.Contains(text, "decrypt"):
		return fmt.Errorf("cannot join %s: %w", s.text, errCredentials)
	}
	return nil
}

func (j *joiner) refusal() error {
	if _, servers := j.view(); len(servers) > 0 {
		return nil
	}
	j.roster.mu.Lock()
	unattached := j.roster.self.ClusterID == ""
	j.roster.mu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(j.refusals)) {
		// A node of no cluster refused on behalf of servers that are now gone, as
		// after a restore. Its next try will succeed.
		if err := j.refusals[name]; !unattached || errors.Is(err, errCredentials) {
			return err
		}
	}
	return nil
}
