package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/cmd/internal/display"
)

func (s *shell) clusterInit() *cobra.Command {
	var hosts []string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Make the certificates, keys and admin token of a new cluster; needs no cluster",
		Example: `
titan cluster init secrets --hosts titan.example.com,10.0.0.1,10.0.0.2,10.0.0.3`,
		Args: arguments, Annotations: needsNoCluster(),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if err := credentials.Init(dir, hosts); err != nil {
				return err
			}
			in := func(name string) string { return filepath.Join(dir, name) }
			files := []writtenFile{
				{in(credentials.ServerFile), "for every server: titan server --credentials FILE"},
				{in(credentials.WorkerFile), "for every worker: titan worker --credentials FILE"},
				{in(credentials.CAFile), "for every client: --ca FILE, or TITAN_CA"},
				{in(credentials.AdminTokenFile), "for the admin: --token-file FILE, or TITAN_TOKEN"},
				{in(credentials.CAKeyFile), "for 'titan cluster renew'; keep it off the nodes"},
			}
			return s.printFiles(files)
		},
	}
	wordsVar(cmd.Flags(), &hosts, "hosts", "`names` and IPs by which clients call the servers, beside loopback")
	return cmd
}

func (s *shell) clusterRenew() *cobra.Command {
	var (
		hosts    []string
		newToken bool
	)
	cmd := &cobra.Command{
		Use:   "renew DIR",
		Short: "Renew the certificates that init made, keeping the keys; needs no cluster",
		Example: `
titan cluster renew secrets
titan cluster renew secrets --new-admin-token`,
		Args: arguments, Annotations: needsNoCluster(),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if err := credentials.Renew(dir, hosts); err != nil {
				return err
			}
			files := []writtenFile{
				{filepath.Join(dir, credentials.ServerFile), "copy it over every server's; they need no restart"},
				{filepath.Join(dir, credentials.WorkerFile), "copy it over every worker's; they need no restart"},
			}
			if newToken {
				if err := credentials.ReplaceAdminToken(dir); err != nil {
					return err
				}
				files = append(files, writtenFile{filepath.Join(dir, credentials.AdminTokenFile), "a server takes it, and not the old one, once it has the new file"})
			}
			return s.printFiles(files)
		},
	}
	wordsVar(cmd.Flags(), &hosts, "hosts", "`names` and IPs by which clients call the servers (default as before)")
	cmd.Flags().BoolVar(&newToken, "new-admin-token", false, "replace the admin token as well")
	return cmd
}

// writtenFile is a file of credentials and what to do with it.
type writtenFile struct {
	File string `json:"file"`
	Use  string `json:"use"`
}

func (s *shell) printFiles(files []writtenFile) error {
	if s.json {
		return s.printJSON(files)
	}
	return display.Table(s.stdout, "FILE USE", files, func(f writtenFile) []string { return []string{f.File, f.Use} })
}
