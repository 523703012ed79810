package transport

import (
	"testing"
	"time"
)

func TestAnAlarmSleepsItsTimeOrUntilItIsClosed(t *testing.T) {
	a, err := newAlarm()
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range []time.Duration{1, 20 * time.Millisecond, 5 * time.Millisecond} {
		began := time.Now()
		if a.sleep(d); time.Since(began) < d {
			t.Errorf("a sleep of %s ended after %s", d, time.Since(began))
		}
	}
	go a.close()
	a.sleep(time.Hour)
	a.sleep(time.Hour)
}
