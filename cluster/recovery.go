package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/cluster/store"
	"github.com/titan/titan/fsm"
)

// Backup writes the state as of the call. Only the leader can. If it fails before
// its first byte, the error is a *spec.Error.
func (n *Node) Backup(ctx context.Context, w io.Writer) error {
	// The time is taken first, so that all that was acknowledged by then is inside.
	header := backup.Header{Cluster: n.ClusterID(), TakenAt: time.Now().UTC(), Release: n.config.Release}
	state, err := n.Read(ctx)
	if err != nil {
		return err
	}
	header.Index, header.Key = state.Index(), n.config.Credentials.Keyring().ID()
	return backup.Write(w, header, func(w io.Writer) error {
		_, err := writeState(w, state, &n.machine.closing)
		return err
	})
}

// Recovery describes a state that a new cluster of one server starts from.
//
// The cluster gets a new id, so that neither a server nor a worker of the old
// one can bring back what it knew.
type Recovery struct {
	// Source describes the old cluster, and the last moment that the state reflects.
	Source backup.Header
	// Cluster is the new id, and empty after a dry run.
	Cluster string
	// Running counts the attempts that were running, and are now lost.
	Running int
	// Servers names the old cluster's servers, and Kept is where the old data was
	// moved. Only Recover sets them.
	Servers []string
	Kept    string
	// Diverged is the first entry whose outcome differs from the one that its leader saw.
	Diverged error
}

// Restore checks a backup and, unless dryRun, makes a data folder of it. Check,
// if not nil, can refuse the backup by its header.
func Restore(path, dir string, dryRun bool, check func(backup.Header) error) (Recovery, error) {
	if err := store.CheckEmpty(dir); err != nil {
		return Recovery{}, err
	}
	header, state, err := readBackup(path)
	if err == nil && check != nil {
		err = check(header)
	}
	if err != nil {
		return Recovery{}, fmt.Errorf("cannot restore %s: %w; nothing was changed", path, err)
	}
	recovery := Recovery{Source: header, Running: state.Rebase(time.Now())}
	if dryRun {
		return recovery, nil
	}
	seed := seedOf(state)
	recovery.Cluster = seed.Identity.Cluster
	return recovery, store.Create(dir, seed)
}

func readBackup(path string) (header backup.Header, state *fsm.State, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, nil, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return header, nil, err
	}
	if !info.Mode().IsRegular() {
		return header, nil, errors.New("it is not a regular file")
	}
	header, body, err := backup.Open(file, info.Size())
	if err != nil {
		return header, nil, err
	}
	if state, _, err = readState(body); err != nil {
		return header, nil, fmt.Errorf("read the state, which release %s wrote: %w", header.Release, err)
	}
	return header, state, state.CheckInvariants()
}

// Recover checks a stopped server's data folder and, unless dryRun, makes it the
// only server of a new cluster.
//
// It applies the whole log, since it cannot know how much of it was committed.
// That is what raft.RecoverCluster does too, but that works in place and leaves
// no room to raise the fences.
func Recover(dir string, dryRun bool) (Recovery, error) {
	if !store.Exists(dir) {
		return Recovery{}, fmt.Errorf("%s is not a server's data folder", dir)
	}
	folder, err := store.Open(dir, store.Hooks{})
	if err != nil {
		return Recovery{}, err
	}
	defer folder.Close()
	recovery := Recovery{Source: backup.Header{Cluster: folder.Identity().Cluster}}
	for _, s := range folder.Configuration().Servers {
		recovery.Servers = append(recovery.Servers, peerOf(s.Address).Name)
	}
	state, err := replay(folder, &recovery)
	if err != nil {
		return Recovery{}, fmt.Errorf("cannot recover %s: %w; nothing was changed", dir, err)
	}
	recovery.Running = state.Rebase(time.Now())
	if dryRun {
		return recovery, nil
	}
	seed := seedOf(state)
	recovery.Cluster = seed.Identity.Cluster
	recovery.Kept, err = folder.Replace(seed)
	return recovery, err
}

// replay builds the state from all that a folder holds, and notes how far that goes.
func replay(folder *store.Folder, recovery *Recovery) (*fsm.State, error) {
	reach := &recovery.Source
	last, err := folder.Logs().LastIndex()
	if err != nil {
		return nil, err
	}
	if last == 0 {
		return nil, errors.New("its server never received anything from a cluster")
	}
	state, snapshot := fsm.New(), folder.Snapshot()
	if snapshot.Index > 0 {
		_, content, err := folder.Snapshots().Open(snapshot.ID)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		if state, _, err = readState(content); err != nil {
			return nil, fmt.Errorf("read the snapshot: %w", err)
		}
	}
	reach.Index = last
	for index := max(snapshot.Index, 1); index <= last; index++ {
		var entry raft.Log
		if err := folder.Logs().GetLog(index, &entry); err != nil {
			return nil, err
		}
		if !entry.AppendedAt.IsZero() {
			reach.TakenAt = entry.AppendedAt.UTC()
		}
		if entry.Type == raft.LogCommand && index > snapshot.Index {
			// With no replica left to agree with, a state that is sound in itself will do.
			if err := state.ApplyLog(index, entry.Term, entry.Data); errors.Is(err, fsm.ErrDiverged) {
				recovery.Diverged = cmp.Or(recovery.Diverged, err)
			} else if err != nil {
				return nil, err
			}
		}
	}
	return state, state.CheckInvariants()
}

// seedOf leaves the server's name and address to its first start, which records them.
func seedOf(state *fsm.State) store.Seed {
	identity := store.Identity{Server: store.NewID(), Cluster: store.NewID(), Admitted: true}
	return store.Seed{
		Identity: identity,
		Format:   state.Format,
		Address:  peer{ID: identity.Server, Name: "unnamed"}.raftAddress(),
		Write: func(w io.Writer) error {
			_, err := writeState(w, state, nil)
			return err
		},
	}
}
