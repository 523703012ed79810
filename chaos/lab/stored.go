package lab

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	blobdisk "github.com/titan/titan/blob/disk"
)

// collectEvery is short so that garbage is swept while the faults go on, and so that
// an upload can outlast its epochs.
const collectEvery = 2 * time.Second

// StoresFiles reports whether the cluster's format has stored files.
func (l *Lab) StoresFiles() bool { return !l.Mixed() || l.upgraded.Load() }

// BlobDir returns the folder of a server's stored files.
func (n *Node) BlobDir() string { return filepath.Join(n.DataDir(), blobdisk.FolderName) }

// Blobs returns the path of every file among a server's blobs, whole or not.
func (n *Node) Blobs() []string {
	files, err := filepath.Glob(filepath.Join(n.BlobDir(), "*", "*"))
	n.lab.fail(err)
	return files
}

// Blobs returns those of every voter.
func (l *Lab) Blobs() (files []string) {
	for _, n := range l.Voters() {
		files = append(files, n.Blobs()...)
	}
	return files
}

// RetireWorkers drains every worker, and then wipes it.
func (l *Lab) RetireWorkers(ctx context.Context) error {
	var exits []<-chan struct{}
	for _, n := range l.Workers {
		exits = append(exits, n.Terminate())
	}
	for i, n := range l.Workers {
		select {
		case <-exits[i]:
			n.Wipe()
		case <-ctx.Done():
			return fmt.Errorf("%s does not finish its drain", n.Name)
		}
	}
	return nil
}

// Command runs a client command of this release as the admin. An error has its output.
func (l *Lab) Command(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, l.config.Binary, args...)
	cmd.Env = []string{"TITAN_SERVER=https://" + l.Voters()[0].address(), "TITAN_TOKEN=" + l.token, "TITAN_CA=" + l.credentials("ca.pem")}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
