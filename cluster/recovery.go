package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/cluster/store"
	"github.com/titan/titan/fsm"
)

// Backup writes the state as of the call, or a later one. Only the leader can. It
// includes the segments of history or, with allFiles, every stored file, unless they are
// all in a bucket.
func (n *Node) Backup(ctx context.Context, w io.Writer, files blob.Getter, allFiles bool) error {
	header := backup.Header{Cluster: n.ClusterID(), Release: n.config.Release, Key: n.config.Credentials.Keyring().ID()}
	read := func() (backedUp, error) {
		// The time is taken first, so that all that was acknowledged by then is inside.
		header.TakenAt = time.Now().UTC()
		state, err := n.Read(ctx)
		return backedUp{State: state, allFiles: allFiles}, err
	}
	taken, err := read()
	if err != nil {
		return err
	}
	file, missing := backup.NewWriter(w), 0
	if taken.Storage().UsesDisks() {
		if taken, missing, err = backup.CopyLive(ctx, taken, read, files, file); err != nil {
			return err
		}
	}
	state := taken.State
	header.Index, header.Files = state.Index(), describeFiles(state, missing)
	if f := &header.Files; !allFiles && !f.InBucket {
		f.LeftOut = f.Count - len(state.SegmentFiles())
		f.Missing += f.LeftOut
	}
	return file.Finish(header, func(w io.Writer) error {
		_, err := writeState(w, state, &n.machine.closing)
		return err
	})
}

// backedUp is a state with the files that its backup is to have.
type backedUp struct {
	*fsm.State
	allFiles bool
}

func (b backedUp) StoredFiles() iter.Seq[blob.Ref] {
	if b.allFiles {
		return b.State.StoredFiles()
	}
	return slices.Values(b.SegmentFiles())
}

func describeFiles(state *fsm.State, missing int) (files backup.Files) {
	files.Count, files.Bytes = state.StoredTotals()
	if files.InBucket = !state.Storage().UsesDisks(); !files.InBucket {
		files.Missing = missing
	}
	for _, place := range state.Storage().Places() {
		files.Bucket = cmp.Or(files.Bucket, place.URL)
	}
	return files
}

// carryFiles checks the stored files that a new cluster is to have on its disk, and
// copies them there unless to is nil.
func carryFiles(state *fsm.State, from blob.Getter, to blob.Putter) (backup.Files, error) {
	if !state.Storage().UsesDisks() {
		return describeFiles(state, 0), nil
	}
	missing, err := blob.CopyFiles(context.Background(), state.StoredFiles(), from, to)
	return describeFiles(state, len(missing)), err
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
	// Files describes the stored files that the state refers to, as they were found.
	Files backup.Files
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
	refuse := func(err error) (Recovery, error) {
		return Recovery{}, fmt.Errorf("cannot restore %s: %w; nothing was changed", path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return refuse(errors.Unwrap(err))
	}
	defer file.Close()
	header, state, blobs, err := readBackup(file)
	if err == nil && check != nil {
		err = check(header)
	}
	if err != nil {
		return refuse(err)
	}
	recovery := Recovery{Source: header, Running: state.Rebase(time.Now())}
	if dryRun {
		if recovery.Files, err = carryFiles(state, blobs, nil); err != nil {
			return refuse(err)
		}
		return recovery, nil
	}
	seed := seedOf(state)
	recovery.Cluster = seed.Identity.Cluster
	seed.WriteBlobs = func(folder string) (err error) {
		recovery.Files, err = carryFiles(state, blobs, disk.Open(folder, disk.Options{}))
		return err
	}
	err = store.Create(dir, seed)
	return recovery, err
}

func readBackup(file *os.File) (header backup.Header, state *fsm.State, blobs blob.Getter, err error) {
	info, err := file.Stat()
	if err != nil {
		return header, nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return header, nil, nil, errors.New("it is not a regular file")
	}
	header, body, blobs, err := backup.OpenWithBlobs(file, info.Size())
	if err != nil {
		return header, nil, nil, err
	}
	if state, _, err = readState(body); err != nil {
		return header, nil, nil, fmt.Errorf("read the state, which release %s wrote: %w", header.Release, err)
	}
	return header, state, blobs, state.CheckInvariants()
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
	if err == nil {
		recovery.Running = state.Rebase(time.Now())
		recovery.Files, err = carryFiles(state, disk.Open(filepath.Join(dir, disk.FolderName), disk.Options{ReadOnly: true}), nil)
	}
	if err != nil {
		return Recovery{}, fmt.Errorf("cannot recover %s: %w; nothing was changed", dir, err)
	}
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
