package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/bench"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/rpc/mcp"
)

// tools are the commands that belong to no group.
func (s *shell) tools() []*cobra.Command {
	return []*cobra.Command{bench.Command(s.connect), s.mcp(), s.version(), s.completion()}
}

func (s *shell) mcp() *cobra.Command {
	o := mcp.Options{Release: s.release}
	cmd := s.command("mcp", "Serve the cluster to an assistant, by MCP on stdin and stdout", `
titan mcp                 # read-only
titan mcp --allow-write   # may also submit, cancel and retry`, func(ctx context.Context, c *client.Client, _ []string) error {
		return mcp.Serve(ctx, c, o)
	})
	cmd.Flags().BoolVar(&o.AllowWrite, "allow-write", false, "offer the tools that change things")
	cmd.Flags().BoolVar(&o.AllowApprove, "allow-approve", false, "with --allow-write: offer the tools that decide gates")
	return cmd
}

func (s *shell) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: `
titan version`,
		Args: arguments, Annotations: needsNoCluster(),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			build := map[string]string{"version": s.release, "go": runtime.Version(), "platform": platform}
			return s.result(build, "titan %s (%s, %s)", s.release, runtime.Version(), platform)
		},
	}
}

func (s *shell) completion() *cobra.Command {
	return &cobra.Command{
		Use: "completion SHELL", Short: "Print the completion script for bash, zsh, fish or powershell", Example: `
source <(titan completion bash)
titan completion fish > ~/.config/fish/completions/titan.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      arguments, Annotations: needsNoCluster(),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(s.stdout, true)
			case "zsh":
				return root.GenZshCompletion(s.stdout)
			case "fish":
				return root.GenFishCompletion(s.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(s.stdout)
			}
			return usagef("unknown shell %q: give bash, zsh, fish or powershell", args[0])
		},
	}
}

// help stands in for cobra's own, which takes an unknown command for success.
func help() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]...", Short: "Show the help of a command", Example: `
titan help job submit`,
		Annotations: needsNoCluster(),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil {
				err = noSubcommand(topic, rest)
			}
			if err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
