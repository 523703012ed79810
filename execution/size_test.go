package execution

import "testing"

func TestTextBytesCountsEveryOption(t *testing.T) {
	empty, full := Options{}, Options{Dir: "1234", Health: "12", Port: 80, Artifacts: []string{"123", ""}}
	if more := full.TextBytes() - empty.TextBytes(); more != 4+2+4+1 {
		t.Errorf("got %d more bytes", more)
	}
}
