package console

import (
	"math"
	"strconv"
	"time"

	"github.com/waggle/waggle/internal/gateway"
)

// percent is a position or a length in a chart, relative to the
// chart's size. So the chart fits any width without scaling its text.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// chart is what the template "chart" draws.
type chart struct {
	Class, Title string
	// Summary describes the chart for screen readers.
	Summary string
	// Levels label the value axis and Ticks the time axis. Steps are the texts shown when the pointer is over a step.
	Levels, Ticks, Steps []mark
	StepWidth            percent
	Bars                 []bar
	Lines                []line
}

type (
	mark struct {
		At   percent
		Text string
	}
	point struct{ X, Y percent }
	line  struct{ From, To point }
	bar   struct{ X, Y, Width, Height percent }
)

// measure is one quantity of the activity.
type measure struct {
	class, title string
	of           func(gateway.Activity) int64
	spell        func(int64) string
	// mean is set for an average. It is drawn as a line instead of bars, with gaps where there were no attempts.
	mean bool
}

func (r reader) chart(m measure, over span, series []gateway.Activity) chart {
	c := chart{Class: m.class, Title: m.title, StepWidth: 100 / percent(len(series)), Ticks: r.ticks(over, series)}
	var highest int64
	for _, step := range series {
		highest = max(highest, m.of(step))
	}
	c.Summary = r.T("%s over %s. The highest value is %s.", m.title, over.text, m.spell(highest))
	top := roundTop(highest)
	c.Levels = []mark{{0, m.spell(top)}, {50, m.spell(top / 2)}, {100, "0"}}

	for i, step := range series {
		if !attempted(step) {
			continue
		}
		left, height := percent(i)*c.StepWidth, 100*percent(m.of(step))/percent(top)
		c.Steps = append(c.Steps, mark{left, r.format(step.Start, r.T("2 Jan, 15:04")) + " · " + m.spell(m.of(step))})
		if m.mean {
			c.addPoint(point{left + c.StepWidth/2, 100 - height}, i > 0 && attempted(series[i-1]))
		} else if height > 0 {
			// A minimum height keeps a value of 1 visible next to one of thousands.
			height = max(height, 2)
			c.Bars = append(c.Bars, bar{left + c.StepWidth*0.14, 100 - height, c.StepWidth * 0.72, height})
		}
	}
	return c
}

func attempted(step gateway.Activity) bool { return step.Delivered+step.Failed > 0 }

func (c *chart) addPoint(to point, joined bool) {
	from := to
	if joined {
		from = c.Lines[len(c.Lines)-1].To
	}
	c.Lines = append(c.Lines, line{from, to})
}

// roundTop returns the top of the value axis: a round, even number that is no less than highest.
func roundTop(highest int64) int64 {
	unit := int64(math.Pow10(len(strconv.FormatInt(highest, 10)) - 1))
	if highest < 10 || highest > 4*unit {
		unit *= 2
	}
	return max((highest+unit-1)/unit, 1) * unit
}

// ticks labels the times that are round on the reader's clock.
func (r reader) ticks(over span, series []gateway.Activity) (ticks []mark) {
	start, length := series[0].Start, time.Duration(len(series))*over.step
	_, seconds := start.In(r.zone).Zone()
	offset := time.Duration(seconds) * time.Second
	for at := start.Add(offset).Truncate(over.tick).Add(-offset); at.Sub(start) < length; at = at.Add(over.tick) {
		// A label at the very edge would stick out.
		if x := 100 * percent(at.Sub(start)) / percent(length); x > 2 && x < 98 {
			ticks = append(ticks, mark{x, at.In(time.FixedZone("", seconds)).Format(over.tickLayout)})
		}
	}
	return ticks
}
