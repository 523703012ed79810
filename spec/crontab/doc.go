// Package crontab turns a crontab into workflows and schedules.
//
// It reads the format of Debian's cron, with CRON_TZ from cronie. Whatever would
// behave differently under Titan is named in the result.
package crontab
