package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/titan/titan/blob/artifact"
	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) artifactGroup() *cobra.Command {
	return group("artifact", "List and download the files that jobs have stored", `
titan artifact list nightly-7
titan artifact get nightly-7/extract raw.csv`, s.artifactList(), s.artifactGet())
}

func (s *shell) artifactList() *cobra.Command {
	var all bool
	cmd := listing[spec.Artifact]{
		use: "list RUN[/JOB]", short: "List the files of a run or of one job", example: `
titan artifact list nightly-7
titan artifact list nightly-7/extract --json | jq -r '.[].sha256'`,
		fetch: func(ctx context.Context, c *client.Client, args []string, p client.Paging) (spec.Page[spec.Artifact], error) {
			run, job, _ := strings.Cut(args[0], "/")
			return c.Artifacts(ctx, run, client.ArtifactFilter{Job: job, All: all}, p)
		},
		header: "JOB SIZE SHA256 PATH",
		row: func(a spec.Artifact) []string {
			switch a.Type {
			case spec.ArtifactLink:
				return []string{a.Job, "", "", a.Path + " -> " + a.Target}
			case spec.ArtifactFolder:
				return []string{a.Job, "", "", a.Path + "/"}
			}
			return []string{a.Job, display.Bytes(a.Size), fmt.Sprintf("%.12s", a.SHA256), a.Path}
		},
		empty: "There are no files. A job stores those that it lists under artifacts, when its command ends.",
	}.command(s)
	cmd.Flags().BoolVar(&all, "all", false, "list links and empty folders too")
	return cmd
}

func (s *shell) artifactGet() *cobra.Command {
	var dest string
	cmd := s.command("get RUN/JOB [PATH]", "Download a job's file or folder, or all that it has stored", `
titan artifact get nightly-7/extract raw.csv            # to ./raw.csv
titan artifact get nightly-7/extract raw.csv -o - | wc -l
titan artifact get nightly-7/extract -o results         # all, into that folder
titan artifact get nightly-7/extract plots -o - | tar t # a folder comes as a tar archive`, func(ctx context.Context, c *client.Client, args []string) error {
		run, job, _ := strings.Cut(args[0], "/")
		if run == "" || job == "" || strings.Contains(job, "/") {
			return usagef("%q is not RUN/JOB; the path of a file follows as an argument of its own", args[0])
		}
		if dest == "-" && s.json {
			return usagef("give -o - or --json, not both")
		}
		d, err := planDownload(ctx, c, run, job, path.Clean(cmp.Or(args[1:]...)))
		if err != nil {
			return err
		}
		files, size := d.entries.Totals()
		if dest == "-" && display.IsTerminal(s.stdout) {
			if !d.oneFile {
				return usagef("a tar archive is not for a terminal: send it to a pipe or a file")
			}
			s.screen.Plain()
		}
		progress := s.screen.Transfer(path.Join(args[0], d.path), size)
		content := d.entries.Checked(func(w io.Writer) error { return d.read(ctx, c, io.MultiWriter(w, progress)) })
		saved, err := d.save(content, dest, s.stdout)
		if progress.Close(); err != nil || dest == "-" {
			return err
		}
		return s.result(savedArtifacts{Path: saved, ArtifactTotals: spec.ArtifactTotals{Files: files, Bytes: size}},
			"saved %s (%s) to %s", display.Count(files, "file"), display.Bytes(size), saved)
	})
	cmd.Flags().StringVarP(&dest, "output", "o", "", "write to this `path`, or to stdout for - (default the last part of PATH, or the current folder)")
	return cmd
}

type savedArtifacts struct {
	Path string `json:"path"`
	spec.ArtifactTotals
}

// download is what one artifact get fetches.
type download struct {
	run, path string
	// jobs is one job, or those items of a fan-out that have anything.
	jobs []string
	// entries have the paths that they are to get below the destination.
	entries artifact.Manifest
	oneFile bool
	// name is the destination if the user gives none.
	name string
}

func planDownload(ctx context.Context, c *client.Client, run, job, name string) (*download, error) {
	listed, err := client.Collect(ctx, 0, func(ctx context.Context, p client.Paging) (spec.Page[spec.Artifact], error) {
		return c.Artifacts(ctx, run, client.ArtifactFilter{Job: job, Path: name, All: true}, p)
	})
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, explainNoArtifact(ctx, c, run, job, name)
	}
	d := &download{run: run, path: name, name: path.Base(name)}
	if listed[0].Job != job {
		d.name = "."
		// In the order of the paths that they get, in which 10/ comes before 2/.
		slices.SortStableFunc(listed, func(a, b spec.Artifact) int { return strings.Compare(a.Job, b.Job) })
	}
	for _, a := range listed {
		e, err := entryOf(a)
		if err != nil {
			return nil, err
		}
		if a.Size > 0 && (len(d.jobs) == 0 || d.jobs[len(d.jobs)-1] != a.Job) {
			d.jobs = append(d.jobs, a.Job)
		}
		switch {
		case a.Job != job:
			e.Path = strings.TrimPrefix(a.Job, job+"@") + "/" + a.Path
		case a.Path == name && !e.IsFile():
			continue // an empty folder, which the destination stands for
		case a.Path == name:
			e.Path, d.oneFile = d.name, len(listed) == 1
		case name != ".":
			e.Path = strings.TrimPrefix(a.Path, name+"/")
		}
		d.entries = append(d.entries, e)
	}
	if err := d.entries.Check(); err != nil {
		if name != "." && slices.ContainsFunc(d.entries, func(e artifact.Entry) bool { return e.Kind == artifact.Link }) {
			return nil, fmt.Errorf("%w; to keep a link that leaves %s, get all of the job's artifacts", err, name)
		}
		return nil, err
	}
	return d, nil
}

func entryOf(a spec.Artifact) (artifact.Entry, error) {
	e := artifact.Entry{Path: a.Path, Size: a.Size, Kind: artifact.File}
	hash, err := hex.DecodeString(a.SHA256)
	switch copy(e.Hash[:], hash); {
	case a.Type == spec.ArtifactLink:
		e.Kind, e.Target = artifact.Link, a.Target
	case a.Type == spec.ArtifactFolder:
		e.Kind = artifact.Folder
	case a.Type != spec.ArtifactFile || err != nil || len(hash) != len(e.Hash):
		return e, fmt.Errorf("the artifact %q is not listed in a way that this release knows", a.Path)
	case a.Executable:
		e.Kind = artifact.Executable
	}
	return e, nil
}

func explainNoArtifact(ctx context.Context, c *client.Client, run, job, name string) error {
	status, err := c.Job(ctx, run, job)
	switch {
	case err != nil:
		return err
	case status.Artifacts == nil && !status.State.Ended():
		return fmt.Errorf("job %s/%s is %s, and has stored nothing yet", run, job, status.State)
	case name == "." || status.Artifacts == nil && len(status.Items) == 0:
		return fmt.Errorf("job %s/%s (%s) has no artifacts", run, job, status.State)
	}
	return fmt.Errorf("job %s/%s has no artifact %q: titan artifact list %[1]s/%[2]s shows those that it has", run, job, name)
}

func (d *download) read(ctx context.Context, c *client.Client, w io.Writer) error {
	for _, job := range d.jobs {
		if err := c.ReadArtifacts(ctx, d.run, job, d.path, w); err != nil {
			return err
		}
	}
	return nil
}
