package cluster

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/cluster/replica"
	"github.com/titan/titan/spec"
)

// catchUpTimeout leaves time to answer within controlTimeout. The server goes on
// fetching after it.
const catchUpTimeout = 8 * time.Second

// Files returns the stored files on the servers' disks.
func (n *Node) Files() *replica.Store { return n.files }

func (n *Node) newFiles() *replica.Store {
	var replayed atomic.Bool
	return replica.New(replica.Config{
		Self: n.folder.Identity().Server, Dir: filepath.Join(n.config.DataDir, disk.FolderName),
		Reserve: n.config.DiskReserve, SweepEvery: n.config.CollectEvery,
		State: n.Stale, Format: n.Format, Logger: n.logger,
		Replayed: func() bool {
			if !replayed.Load() && (n.leadership.view().leading != nil || n.hasCaughtUp()) {
				replayed.Store(true)
			}
			return replayed.Load()
		},
		Servers: func() (servers []replica.Server) {
			for _, s := range n.servers() {
				servers = append(servers, replica.Server{ID: s.ID, Name: s.Name, Voter: s.voter})
			}
			return servers
		},
		Dial: func(ctx context.Context, id string) (net.Conn, error) {
			s, _ := findServer(n.servers(), id)
			s.ID = id
			return n.dialPeer(ctx, s.peer, filesByte)
		},
	})
}

// catchUp returns nil once a server has every stored file that was acknowledged before
// the call. Each change of voters waits for that, as package replica requires.
func (n *Node) catchUp(ctx context.Context, p peer) error {
	if n.Format() < 2 {
		return nil
	}
	if p.ID != n.self.ID {
		_, err := n.call(ctx, p, request{Op: opCatchUp})
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	return n.files.CatchUp(ctx)
}

// hasFilesNow asks a server whose last greeting said that it lacked files.
func (n *Node) hasFilesNow(ctx context.Context, p peer) bool {
	_, err := n.probe(ctx, p)
	return err == nil && !n.directory.lookup(p.ID).LacksFiles
}

// checkFilesRemain refuses to remove a voter until a majority of the others has its
// stored files. To remove a dead one takes no copy away, and may be what lets a full
// disk be replaced.
func (n *Node) checkFilesRemain(ctx context.Context, leaving peer, remaining []server) error {
	if n.Format() < 2 || !n.alive(ctx, leaving) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(remaining))
	for _, s := range remaining {
		go func() {
			err := n.catchUp(ctx, s.peer)
			if err != nil {
				err = fmt.Errorf("%s (%w)", s.Name, err)
			}
			results <- err
		}()
	}
	var lacking []string
	for answered := 1; answered <= len(remaining); answered++ {
		if err := <-results; err != nil {
			lacking = append(lacking, err.Error())
		} else if answered-len(lacking) == majority(len(remaining)) {
			return nil
		}
	}
	slices.Sort(lacking)
	return spec.Errorf(spec.CodeConflict, "removing %s would leave too few copies of the stored files, which are not all on %s; "+
		`try again when "titan store status" shows none missing`, leaving.Name, strings.Join(lacking, " or "))
}
