package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Isolation returns the words to put before a command so that it runs in new
// network, mount and process namespaces, where it may create more. Whatever it
// starts there ends with it. The error says why this machine cannot do that.
func Isolation() ([]string, error) {
	words := []string{"unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		words = append(words, "--user", "--map-root-user")
	}
	// Debian keeps ip and nft out of an ordinary user's PATH. The shell stays
	// as process 1 because something must reap orphans.
	words = append(words, "sh", "-c", `PATH="$PATH:/usr/sbin:/sbin"; "$@"; exit $?`, "init")
	const trial = `ip link add name left type veth peer name right &&
		ip tuntap add mode tun name relay && ip rule add iif left lookup 1 &&
		nft 'add table ip t; add chain ip t c; add rule ip t c numgen random mod 2 0 meta l4proto tcp reject with tcp reset' &&
		echo 1 > /proc/sys/net/ipv4/ip_forward && nsenter --version`
	if out, err := exec.Command(words[0], append(words[1:], "sh", "-c", trial)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	return words, nil
}

// tool runs a program to its end with the given input.
func tool(input string, words ...string) error {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w: %s", strings.Join(words, " "), err, out)
	}
	return nil
}
