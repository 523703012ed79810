package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) storeGroup() *cobra.Command {
	return group("store", "Look at, check and move the stored files: artifacts, logs and shipped files", `
titan store status
titan store verify`,
		s.command("status", "Show the bytes, the copies and the damage on each server", `
titan store status
titan store status --json | jq .copies`, s.storeStatus),
		s.command("verify", "Read every copy, repair what can be, and name what is lost; exits with 1 unless all is sound", `
titan store verify`, s.verifyStore),
		s.storeUse(),
	)
}

func (s *shell) storeStatus(ctx context.Context, c *client.Client, _ []string) error {
	status, err := c.StoreStatus(ctx)
	if err != nil {
		return err
	}
	if s.json {
		return s.printJSON(status)
	}
	copies := ""
	if status.Location == spec.StoreDisks && status.Move == nil {
		copies = fmt.Sprintf("%d of %d", status.Copies, len(status.Servers))
	}
	err = display.Fields(s.stdout, "Location", describePlace(status.StorePlace), "Move", describeMove(status.StoreLocation), "Problem", status.Problem,
		"Files", strconv.Itoa(status.Files), "Size", display.Bytes(status.Bytes), "Fewest copies", copies)
	if err != nil {
		return err
	}
	fmt.Fprintln(s.stdout)
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	err = display.Table(s.stdout, "SERVER BLOBS SIZE MISSING DAMAGED FREE RESERVE", status.Servers, func(server spec.StoreServer) []string {
		if server.Error != "" {
			return []string{server.Name, "", "", "", "", "", ""}
		}
		return []string{server.Name, count(server.Blobs), display.Bytes(server.Bytes), count(server.Missing), count(server.Damaged),
			display.Bytes(server.FreeBytes), display.Bytes(server.ReserveBytes)}
	})
	for _, server := range status.Servers {
		if server.Error != "" {
			s.screen.Notef("%s does not answer: %s", server.Name, server.Error)
		} else if server.FreeBytes < server.ReserveBytes {
			s.screen.Notef("%s has reached its reserve, and takes no more files.", server.Name)
		}
	}
	return err
}

func (s *shell) verifyStore(ctx context.Context, c *client.Client, _ []string) error {
	check, err := c.VerifyStore(ctx)
	if err != nil {
		return err
	}
	err = s.result(check, "good copies: %d (%s); repaired: %d; lost blobs: %d", check.Copies, display.Bytes(check.Bytes), check.Repaired, check.LostBlobs)
	if err != nil || check.Sound() {
		return err
	}
	if s.json {
		return errReported
	}
	for _, lost := range check.Lost {
		users := "an upload that is under way"
		if len(lost.Users) > 0 {
			users = strings.Join(lost.Users, "; ")
		}
		fmt.Fprintf(s.stdout, "lost %s of %s\n", display.Count(len(lost.Blobs), "blob"), display.Line(users))
	}
	for _, problem := range check.Problems {
		s.screen.Notef("titan: %s", problem)
	}
	return errReported
}
