package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/titan/titan/blob/disk"
)

// seedIndex is the index of a seed's snapshot. It is not 1, because Raft would
// send the anchor there to a new server in place of the snapshot.
const seedIndex = 2

// Seed is the content of a new cluster of one server.
type Seed struct {
	Identity Identity
	// Address is the server's Raft address.
	Address raft.ServerAddress
	// Format is that of the snapshot. Zero means the first.
	Format int
	// Write writes the snapshot that the cluster starts from.
	Write func(io.Writer) error
	// WriteBlobs, if set, is given the folder of stored files by Create.
	WriteBlobs func(folder string) error
}

// Create fills a folder that holds no server's data.
func Create(dir string, seed Seed) error {
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := CheckEmpty(dir); err != nil {
		return err
	}
	// The blobs come first, so that a folder which passes for a server's has them all.
	blobs := filepath.Join(dir, disk.FolderName)
	hadBlobs := present(blobs)
	if seed.WriteBlobs != nil {
		if err = seed.WriteBlobs(blobs); err != nil {
			err = fmt.Errorf("write the stored files: %w", err)
		}
	}
	if err == nil {
		err = stage(dir, seed.Identity, &seed)
	}
	if err == nil {
		return publish(dir)
	}
	if !hadBlobs && !Exists(dir) {
		err = errors.Join(err, os.RemoveAll(blobs))
	}
	return err
}

// CheckEmpty returns the error that Create would for a folder that is taken.
func CheckEmpty(dir string) error {
	if Exists(dir) {
		return fmt.Errorf("the data folder %s already holds a server's data: name an empty folder, or move that one away", dir)
	}
	return nil
}

// Replace swaps the folder's content for a seed, and returns where it moved the
// old content. Only Close may be called after it.
func (f *Folder) Replace(seed Seed) (kept string, err error) {
	if err := stage(f.dir, seed.Identity, &seed); err != nil {
		return "", err
	}
	kept = filepath.Join(f.dir, fmt.Sprintf("%s.replaced-%s", dataName, time.Now().UTC().Format("20060102T150405.000Z")))
	if err := os.Rename(filepath.Join(f.dir, dataName), kept); err != nil {
		return "", errors.Join(err, os.RemoveAll(filepath.Join(f.dir, stagedName)))
	}
	return kept, publish(f.dir)
}

// stage builds a server's data beside its final place. The format file comes
// last, and marks it as complete.
func stage(dir string, identity Identity, seed *Seed) (err error) {
	staged := filepath.Join(dir, stagedName)
	if err := errors.Join(os.RemoveAll(staged), syncUpwards(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(staged, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(staged)
		}
	}()
	snapshot, format := &raft.SnapshotMeta{}, 1
	if seed != nil {
		format = max(format, seed.Format)
		if snapshot, err = writeSeed(staged, seed); err != nil {
			return fmt.Errorf("write the snapshot: %w", err)
		}
	}
	db, err := openDatabase(staged, false, &health{})
	if err != nil {
		return err
	}
	err = errors.Join(
		db.setJSON(identityKey, identity), db.setJSON(markKey, markOf(snapshot)),
		// An empty vote is written too, so that a missing one is known to be damage.
		db.set(termKey, encodeUint64(snapshot.Term)), db.set(voteTermKey, encodeUint64(0)), db.set(candidateKey, nil),
		db.set(generationKey, encodeUint64(1)), createJournal(filepath.Join(staged, journalName)),
		db.bolt.Close(), syncPath(staged))
	if err != nil {
		return err
	}
	if err := prepareFormat(staged, format); err != nil {
		return err
	}
	if err := giveToOwner(dir); err != nil {
		return fmt.Errorf("give the data to the folder's owner: %w", err)
	}
	return commitFormat(staged)
}

// giveToOwner lets a repair be run with sudo on the folder of a service account.
func giveToOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || os.Geteuid() != 0 || owner.Uid == 0 {
		return nil
	}
	// That account controls the folder, so no link in it may lead root elsewhere.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	give := func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, root.Lchown(path, int(owner.Uid), int(owner.Gid)))
	}
	if present(filepath.Join(dir, disk.FolderName)) {
		err = fs.WalkDir(root.FS(), disk.FolderName, give)
	}
	return errors.Join(err, give(lockName, nil, nil), fs.WalkDir(root.FS(), stagedName, give))
}

func writeSeed(staged string, seed *Seed) (*raft.SnapshotMeta, error) {
	snapshots, err := openSnapshots(staged, &health{})
	if err != nil {
		return nil, err
	}
	configuration := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(seed.Identity.Server), Address: seed.Address}}}
	_, addresses := raft.NewInmemTransport(seed.Address) // Create only encodes addresses with it
	sink, err := snapshots.Create(raft.SnapshotVersionMax, seedIndex, 1, configuration, 1, addresses)
	if err != nil {
		return nil, err
	}
	if err := seed.Write(sink); err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	if err := sink.Close(); err != nil {
		return nil, err
	}
	return latest(snapshots)
}

func publish(dir string) error {
	if err := os.Rename(filepath.Join(dir, stagedName), filepath.Join(dir, dataName)); err != nil {
		return err
	}
	return syncPath(dir)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncUpwards syncs a folder and those above it, any of which may be new. One
// that this account cannot read, or whose file system is read-only or cannot sync, is not.
func syncUpwards(dir string) error {
	dir, err := filepath.Abs(dir)
	for below := ""; err == nil && dir != below; below, dir = dir, filepath.Dir(dir) {
		if err = syncPath(dir); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) ||
			errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
	}
	return err
}
