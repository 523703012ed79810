package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/chaos/check"
	"github.com/titan/titan/chaos/history"
)

//go:embed timeline.html
var pageSource string

var page = template.Must(template.New("timeline").Parse(pageSource))

// The timeline's measures, in pixels.
const (
	margin        = 130
	plotWidth     = 1050
	laneHeight    = 18
	decadeHeight  = 50
	fastestMillis = 0.1
	decades       = 5
)

type timeline struct {
	Title, Text   string
	Failed        bool
	Width, Height int
	Labels        []mark
	Rules, Ticks  []mark
	Bars, Dots    []mark
	end           time.Duration
}

type mark struct {
	X, Y, Width       float64
	Class, Text, Hint string
}

// HTML writes a page with the text report and a timeline of leaders, faults and
// the latency of calls.
func HTML(w io.Writer, h *history.History, verdicts []check.Verdict) error {
	t := &timeline{
		Title: Line(h, verdicts), Text: Text(h, verdicts), Failed: len(check.Failed(verdicts)) > 0,
		Width: margin + plotWidth + 20, end: max(h.Duration, time.Second),
	}
	for _, c := range h.Calls {
		t.end = max(t.end, c.Ended.At)
	}
	t.drawLeaders(h.Leaders)
	t.drawFaults(h)
	t.drawLatency(h.Calls)
	step := max(5*time.Second, (t.end / 12).Round(10*time.Second))
	for at := time.Duration(0); at <= t.end; at += step {
		t.Ticks = append(t.Ticks, mark{X: t.x(at), Y: float64(t.Height), Text: fmt.Sprintf("%.0f s", at.Seconds())})
	}
	t.Height += laneHeight
	return page.Execute(w, t)
}

func (t *timeline) x(at time.Duration) float64 {
	return math.Round(10*(margin+plotWidth*float64(at)/float64(t.end))) / 10
}

// lane adds a labelled row and returns its top.
func (t *timeline) lane(label string) float64 {
	top := float64(t.Height)
	t.Labels = append(t.Labels, mark{X: margin - 8, Y: top + 12, Text: label})
	t.Height += laneHeight
	return top
}

func (t *timeline) bar(top float64, span history.Span, class, text string) {
	bar := mark{
		X: t.x(span.From), Y: top, Width: max(2, t.x(span.To)-t.x(span.From)), Class: class,
		Hint: fmt.Sprintf("%s, %.1f s to %.1f s", text, span.From.Seconds(), span.To.Seconds()),
	}
	if bar.Width > 6.5*float64(len(text)) {
		bar.Text = text
	}
	t.Bars = append(t.Bars, bar)
}

func (t *timeline) drawLeaders(leaders []history.Leader) {
	top := t.lane("leader")
	for i, leader := range leaders {
		span := history.Span{From: leader.At, To: t.end}
		if i+1 < len(leaders) {
			span.To = leaders[i+1].At
		}
		if leader.Name != "" {
			t.bar(top, span, "leader", leader.Name)
		}
	}
}

func (t *timeline) drawFaults(h *history.History) {
	faults := slices.Clone(h.Faults)
	for _, stall := range h.Stalls {
		faults = append(faults, history.Fault{Name: "machine stalled", Span: stall})
	}
	slices.SortFunc(faults, func(a, b history.Fault) int { return cmp.Compare(a.From, b.From) })
	tops := map[string]float64{}
	for _, f := range faults {
		if _, drawn := tops[f.Name]; !drawn {
			tops[f.Name] = t.lane(f.Name)
		}
		t.bar(tops[f.Name], f.Span, "fault", strings.Join(f.Nodes, " "))
	}
}

func (t *timeline) drawLatency(calls []history.Call) {
	bottom := float64(t.Height + laneHeight + decades*decadeHeight)
	for i, label := range [decades + 1]string{"0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s"} {
		y := bottom - float64(i*decadeHeight)
		t.Labels = append(t.Labels, mark{X: margin - 8, Y: y + 4, Text: label})
		t.Rules = append(t.Rules, mark{X: margin, Y: y, Width: plotWidth})
	}
	for _, c := range calls {
		if c.Kind == history.Wait {
			continue // it is slow on purpose
		}
		millis := max(fastestMillis, (c.Ended.At-c.Began.At).Seconds()*1000)
		class := string(c.Outcome)
		if c.Code != "" {
			class = string(history.OK) // a refusal is an answer too
		}
		height := decadeHeight * min(decades, math.Log10(millis/fastestMillis))
		t.Dots = append(t.Dots, mark{X: t.x(c.Began.At), Y: math.Round(bottom - height), Class: class})
	}
	t.Height = int(bottom)
}
