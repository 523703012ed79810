package crontab

import (
	"os/exec"
	"os/user"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	userName = regexp.MustCompile(`^[A-Za-z_][\w.@-]*\$?$`)

	// onlyAccounts are names that nobody would give a program.
	onlyAccounts = strings.Fields(`nobody www-data wwwrun _www ec2-user`)
	// serviceAccounts are common in system crontabs, and may be programs too.
	serviceAccounts = strings.Fields(`www apache http postgres ubuntu centos debian
		vagrant pi munin nagios zabbix amavis clamav logcheck smmsp tomcat oracle`)
	// takeAPath are programs that look like an account before a command, and may
	// be missing from the machine that imports.
	takeAPath = regexp.MustCompile(`^(php|python|perl|ruby|node|java|lua|Rscript|pwsh|[a-z]{0,2}sh)[\d.]*$|` +
		`^(cd|test|exec|source|command|eval|export|if|for|while|time|umask|ulimit|set|chronic|cronic|flock|run-parts|run-one|rsync|logrotate|tmpreaper|tmpwatch)$`)
	startsACommand = []string{"cd", "test", "[", "if", "command", "umask"}
)

// isAccount reports whether a command surely starts with the user column of a
// system crontab.
func isAccount(command string) bool {
	first, rest := cutWords(command, 1)
	return first == "root" || slices.Contains(onlyAccounts, first) && rest != "" && rest[0] != '-'
}

// mayBeAccount is isAccount for a guess, which this machine's accounts and
// programs help with. Many words, such as git and backup, can be either.
func mayBeAccount(command string) bool {
	first, rest := cutWords(command, 1)
	second, _ := cutWords(rest, 1)
	if !userName.MatchString(first) || second == "" || strings.ContainsAny(second[:1], "-<>|&;#") || takeAPath.MatchString(first) {
		return false
	}
	if slices.Contains(serviceAccounts, first) || slices.Contains(startsACommand, second) {
		return true
	}
	_, err := user.Lookup(first)
	known := err == nil
	if isProgram(first) {
		return known && path.IsAbs(second)
	}
	return known || strings.Contains(second, "/") || takeAPath.MatchString(second) || isProgram(second)
}

func isProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}
