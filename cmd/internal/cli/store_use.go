package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"gopkg.in/ini.v1"

	"github.com/titan/titan/cmd/internal/display"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func (s *shell) storeUse() *cobra.Command {
	var change spec.StoreChange
	var keysFile string
	cmd := s.command("use LOCATION", "Keep stored files in s3://BUCKET/PREFIX or on the servers' disks, and move what exists", `
titan store use s3://acme-data/titan --region eu-west-1
titan store use s3://files/titan --endpoint https://minio.example.com:9000 --credentials-file keys.ini
titan store use disks`, func(ctx context.Context, c *client.Client, args []string) error {
		switch change.Location = args[0]; {
		case strings.HasPrefix(change.Location, "s3://"):
			if err := s.completeBucket(&change, keysFile); err != nil {
				return err
			}
		case change.Location != spec.StoreDisks:
			return usagef("the location is s3://BUCKET/PREFIX or disks, not %q", change.Location)
		case keysFile != "":
			return usagef("the servers' disks need no --credentials-file")
		}
		location, err := c.UseStore(ctx, change)
		if err != nil {
			return err
		}
		if location.Move != nil {
			return s.result(location, "new files go to %s, and the others follow: 'titan store status' shows how far", describePlace(location.StorePlace))
		}
		return s.result(location, "stored files are kept in %s", describePlace(location.StorePlace))
	})
	flags := cmd.Flags()
	flags.StringVar(&change.Endpoint, "endpoint", "", "`URL` of the service, which servers and workers must reach (AWS_ENDPOINT_URL; by default Amazon S3)")
	flags.StringVar(&change.Region, "region", "", "`region` of the bucket (AWS_REGION; by default us-east-1)")
	flags.StringVar(&keysFile, "credentials-file", "", "AWS credentials `file`, or - for stdin, in place of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.BoolVar(&change.TakeOver, "take-over", false, "claim the prefix of the cluster that this one was restored from, which must be gone for good")
	flags.BoolVar(&change.Abandon, "abandon", false, "give up the files in any other bucket, in place of moving them")
	return cmd
}

func describePlace(place spec.StorePlace) string {
	if place.Location == spec.StoreDisks {
		return "the servers' disks"
	}
	return place.Location + " at " + place.Endpoint
}

func describeMove(location spec.StoreLocation) string {
	var facts []string
	if move := location.Move; move != nil {
		var from []string
		for _, place := range move.From {
			from = append(from, describePlace(place))
		}
		progress := "starting"
		if move.TotalBytes > 0 {
			progress = display.Bytes(move.Bytes) + " of " + display.Bytes(move.TotalBytes)
		}
		facts = append(facts, progress+", from "+strings.Join(from, " and "))
	}
	if location.LeftBehind > 0 {
		facts = append(facts, "found no good copy of "+display.Count(location.LeftBehind, "blob"))
	}
	return strings.Join(facts, "; ")
}

// completeBucket takes only keys that are written out. The libraries' readers would
// also run programs, and ask other services for keys that soon expire.
func (s *shell) completeBucket(change *spec.StoreChange, keysFile string) error {
	change.Endpoint = cmp.Or(change.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	change.Region = cmp.Or(change.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	lookUp, lacking := os.Getenv, "a bucket needs keys: pass --credentials-file, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	if keysFile != "" {
		text, err := s.readBytes(keysFile, 1<<20)
		if err != nil {
			return err
		}
		file, err := ini.LoadSources(ini.LoadOptions{InsensitiveKeys: true, IgnoreInlineComment: true}, text)
		if err != nil {
			// The parser's error quotes the line, which may be a key.
			return usagef("%s is not an AWS credentials file, with lines such as aws_access_key_id = ID", inputName(keysFile))
		}
		profile := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
		section := file.Section(profile)
		if len(section.Keys()) == 0 {
			section = file.Section("")
		}
		lookUp = func(name string) string { return section.Key(name).Value() }
		lacking = inputName(keysFile) + " lacks aws_access_key_id or aws_secret_access_key in [" + profile + "]; AWS_PROFILE names another profile"
	}
	change.AccessKeyID, change.SecretAccessKey, change.SessionToken = lookUp("AWS_ACCESS_KEY_ID"), lookUp("AWS_SECRET_ACCESS_KEY"), lookUp("AWS_SESSION_TOKEN")
	if change.AccessKeyID == "" || change.SecretAccessKey == "" {
		return usagef("%s", lacking)
	}
	return nil
}
