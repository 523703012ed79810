package daemon

import (
	"fmt"
	"strings"
	"time"

	"github.com/titan/titan/cluster"
	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/cluster/credentials"
)

// Restore makes the data folder of a new cluster's first server from a backup.
func Restore(o RestoreOptions) (Report, error) {
	creds, err := loadCredentials(o.Credentials, credentials.RoleServer)
	if err != nil {
		return Report{}, err
	}
	recovery, err := cluster.Restore(o.File, o.DataDir, o.DryRun, func(header backup.Header) error {
		if own := creds.Keyring().ID(); creds != nil && header.Key != "" && header.Key != own {
			return fmt.Errorf("its secrets are sealed with data key %s, and %s holds key %s: use the server.pem of the cluster that made it", header.Key, o.Credentials, own)
		}
		return nil
	})
	if err != nil {
		return Report{}, err
	}
	source := recovery.Source
	notes := []string{
		fmt.Sprintf("%s is a sound backup of cluster %s, taken at %s.", o.File, source.Cluster, source.TakenAt.Format(time.RFC3339)),
		"What the cluster accepted after that time is not in it.",
	}
	if source.Key != "" && creds == nil {
		notes = append(notes, fmt.Sprintf("Its secrets and connections need the old cluster's server.pem (data key %s); --credentials checks one.", source.Key))
	}
	notes = append(notes, filesNotes(recovery.Files, "the backup")...)
	return report(recovery, o.DataDir, notes), nil
}

// Recover makes a stopped server the only one of a new cluster, with all that it held.
func Recover(o RecoverOptions) (Report, error) {
	recovery, err := cluster.Recover(o.DataDir, o.DryRun)
	if err != nil {
		return Report{}, err
	}
	source := recovery.Source
	reach := fmt.Sprintf("log entry %d", source.Index)
	if !source.TakenAt.IsZero() {
		reach += " of " + source.TakenAt.Format(time.RFC3339)
	}
	notes := []string{
		fmt.Sprintf("%s is sound, and holds cluster %s (servers %s) up to %s.", o.DataDir, source.Cluster, strings.Join(recovery.Servers, ", "), reach),
		"Writes that reached only the other servers are lost, and writes that were never acknowledged may take effect.",
	}
	if recovery.Diverged != nil {
		notes = append(notes, fmt.Sprintf("From one entry on, the state may differ from what callers were told: %v.", recovery.Diverged))
	}
	notes = append(notes, filesNotes(recovery.Files, "this server")...)
	if recovery.Kept != "" {
		notes = append(notes, fmt.Sprintf("The old data is kept in %s; delete it once the cluster is well.", recovery.Kept))
	}
	return report(recovery, o.DataDir, notes), nil
}

func filesNotes(files backup.Files, holder string) (notes []string) {
	switch {
	case files.Count == 0:
	case files.InBucket:
		notes = append(notes, fmt.Sprintf("Stored files: %d, all in %s and not checked here. Those that the old cluster has deleted since are gone.", files.Count, files.Bucket))
	case files.Missing == 0:
		notes = append(notes, fmt.Sprintf("Stored files: %d, all in %s and sound.", files.Count, holder))
	default:
		notes = append(notes, fmt.Sprintf("Stored files: %d, of which %s lacks %d. Those artifacts, logs and shipped files cannot be read, and a job that needs one fails.",
			files.Count, holder, files.Missing))
	}
	if files.Bucket != "" && !files.InBucket {
		notes = append(notes, fmt.Sprintf("Files were being moved, and any that is in %s can still be read.", files.Bucket))
	}
	if files.Bucket != "" {
		notes = append(notes, fmt.Sprintf("The new cluster deletes nothing in %[1]s until you run 'titan store use %[1]s --take-over'. Do that only once the old one is gone for good.", files.Bucket))
	}
	return notes
}

func report(s cluster.Recovery, dir string, notes []string) Report {
	notes = append(notes,
		fmt.Sprintf("Attempts running at that time: %d. They count as lost, and may run again unless their job has on_lost: fail.", s.Running),
		"Jobs that had not started by then may run again too, as may later occurrences of schedules, by their missed setting, and actions that had no reply.",
		"Fencing numbers go on above every earlier one.")
	if s.Cluster == "" {
		notes = append(notes, "This was a dry run: nothing was changed.")
	} else {
		notes = append(notes,
			fmt.Sprintf("%s is now the only server of the new cluster %s.", dir, s.Cluster),
			"Next: stop every old server and worker, start a server on this folder, start the other servers on empty folders with --join, and start the workers.")
	}
	return Report{Cluster: s.Cluster, Source: s.Source.Cluster, Index: s.Source.Index, AsOf: s.Source.TakenAt, Running: s.Running, Files: s.Files, Notes: notes}
}
