package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
)

func (s *shell) clusterBackup() *cobra.Command {
	var noFiles bool
	cmd := s.command("backup FILE", "Save the state, the history and the stored files to a file, or - for stdout, while the cluster runs", `
titan cluster backup titan.backup
titan cluster backup state.backup --no-files`, func(ctx context.Context, c *client.Client, args []string) error {
		download := c.BackupWithFiles
		if noFiles {
			download = c.Backup
		}
		if args[0] != "-" {
			return s.saveBackup(args[0], func(w io.Writer) error { return download(ctx, w) })
		}
		if display.IsTerminal(s.stdout) {
			return usagef("a backup is not text: name a file, or redirect stdout")
		}
		return download(ctx, s.stdout)
	})
	cmd.Flags().BoolVar(&noFiles, "no-files", false, "leave out artifacts, logs and shipped files, and keep the history; what is in a bucket is always left out")
	return cmd
}

// saveBackup replaces a file only with a whole backup, so that a failure leaves the last one.
func (s *shell) saveBackup(path string, download func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return usagef("%s is not a regular file: name one, or - for stdout", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return usagef("write %s: %v", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer file.Cleanup() //nolint:errcheck // it only removes the temporary file
	if err := download(file); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header, _, err := backup.Open(file, info.Size())
	if err != nil {
		// The fault is the cluster's, whatever its code says of a file.
		return errors.New("check the backup: " + err.Error())
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	files, holds := header.Files, ""
	switch all := display.Count(files.Count, "stored file"); {
	case files.Count == 0:
	case files.InBucket:
		holds = fmt.Sprintf(", without the %s in %s", all, files.Bucket)
	case files.LeftOut == files.Count:
		holds = ", without the " + all
	case files.LeftOut > 0:
		holds = ", with the history, without the " + display.Count(files.LeftOut, "other stored file")
	case files.Missing > 0:
		holds = fmt.Sprintf(", with %d of the %s", files.Count-files.Missing, all)
	default:
		holds = ", with " + all
	}
	if lost := files.Missing - files.LeftOut; lost > 0 {
		s.screen.Notef("warning: the cluster has lost %s, which 'titan store verify' shows", display.Count(lost, "stored file"))
	}
	return s.result(map[string]any{"file": path, "bytes": info.Size(), "cluster": header.Cluster, "index": header.Index, "files": files},
		"wrote %s: %d bytes, up to log entry %d%s", path, info.Size(), header.Index, holds)
}
