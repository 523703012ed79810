package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/daemon"
	"github.com/titan/titan/cmd/internal/display"
)

func (s *shell) clusterRestore() *cobra.Command {
	var o daemon.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir DIR",
		Short: "Make the data folder of a new cluster from a backup; needs no cluster",
		Example: `
titan cluster restore titan.backup --data-dir /var/lib/titan --dry-run
titan cluster restore titan.backup --data-dir /var/lib/titan`,
	}
	cmd.Flags().StringVar(&o.Credentials, "credentials", "", "check that this server.pem `file` holds the key of the backup's secrets")
	return s.repair(cmd, &o.DataDir, &o.DryRun, "empty `folder` of the new cluster's first server", func(args []string) (daemon.Report, error) {
		o.File = args[0]
		return daemon.Restore(o)
	})
}

func (s *shell) clusterRecover() *cobra.Command {
	var o daemon.RecoverOptions
	cmd := &cobra.Command{
		Use:   "recover --data-dir DIR",
		Short: "Make a new cluster of one stopped server, when the majority is gone for good",
		Example: `
titan cluster recover --data-dir /var/lib/titan --dry-run
titan cluster recover --data-dir /var/lib/titan`,
	}
	return s.repair(cmd, &o.DataDir, &o.DryRun, "`folder` of the surviving server", func([]string) (daemon.Report, error) {
		return daemon.Recover(o)
	})
}

// repair completes a command that works on a data folder.
func (s *shell) repair(cmd *cobra.Command, dataDir *string, dryRun *bool, usage string, do func(args []string) (daemon.Report, error)) *cobra.Command {
	cmd.Args, cmd.Annotations = arguments, needsNoCluster()
	cmd.Flags().StringVar(dataDir, "data-dir", "", usage+" (TITAN_NODE_DATA_DIR)")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "check and report, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flagsFromEnvironment(cmd); err != nil {
			return err
		}
		if *dataDir == "" {
			return usagef("--data-dir is missing: this command works on the folder of a stopped server")
		}
		report, err := do(args)
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(report)
		}
		for _, note := range report.Notes {
			fmt.Fprintln(s.stdout, display.Line(note))
		}
		return nil
	}
	return cmd
}
