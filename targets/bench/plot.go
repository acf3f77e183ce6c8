package main

import (
	"bytes"
	"fmt"
	"math"
)

// The size of one chart, and the room around it.
const chartWidth, chartHeight, margin = 320.0, 200.0, 60.0

// plotTimes returns times from one second to the end, evenly spaced on a log scale:
// most is found in the first minute.
func plotTimes(end float64) (times []float64) {
	const points = 30
	for i := range points {
		if at := math.Round(10*math.Pow(end, float64(i)/points)) / 10; at < end {
			times = append(times, at)
		}
	}
	return append(times, end)
}

type point struct{ seconds, value float64 }

type curve struct {
	name   string
	points []point
}

// plot draws the bugs found and the edges reached over time, side by side.
func plot(all campaigns) []byte {
	var found, edges []curve
	end := 0.0
	all.each(pinned, func(_ release, trials []trial) { end = max(end, trials[0].Seconds) })
	if end > 0 {
		c := curve{name: fmt.Sprintf("of %d, on the pinned releases", len(bugs))}
		for _, at := range plotTimes(end) {
			c.points = append(c.points, point{at, float64(all.foundBy(at))})
		}
		c.points[len(c.points)-1].value = float64(all.foundBy(never)) // the last suspects are examined after the end
		found = append(found, c)
	}
	all.each(newest, func(r release, trials []trial) {
		if stored := all[r.name]; trials[0].Seconds < stored[len(stored)-1].Seconds {
			return // only the longest campaigns are drawn
		}
		c := curve{name: r.name}
		for i, s := range trials[0].Edges {
			c.points = append(c.points, point{s.Seconds, median(trials, func(t trial) float64 { return float64(t.Edges[i].Covered) })})
		}
		edges = append(edges, c)
	})
	var b bytes.Buffer
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" font-family="sans-serif" font-size="12">`+"\n",
		2*chartWidth+3*margin, chartHeight+2*margin)
	b.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	chart(&b, margin, "Bugs found", found, float64(len(bugs)))
	if len(edges) > 0 {
		chart(&b, chartWidth+2*margin+10, "Edges reached, summed over the targets", edges, 1)
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}

var colors = []string{"#0072b2", "#d55e00"}

// chart draws curves on axes whose top is at least top.
func chart(b *bytes.Buffer, left float64, title string, curves []curve, top float64) {
	draw := func(format string, args ...any) { fmt.Fprintf(b, format+"\n", args...) }
	end := 2.0
	for _, c := range curves {
		for _, p := range c.points {
			end, top = max(end, p.seconds), max(top, p.value)
		}
	}
	x := func(seconds float64) float64 { return chartWidth * math.Log(max(seconds, 1)) / math.Log(end) }
	y := func(value float64) float64 { return chartHeight * (1 - value/top) }
	draw(`<g transform="translate(%.0f %.0f)"><text y="-20" font-weight="bold">%s</text>`, left, margin-10, title)
	for i := range 5 {
		value := top * float64(i) / 4
		draw(`<path d="M0 %.1f h%.0f" stroke="#ddd"/><text x="-6" y="%.1f" text-anchor="end">%.0f</text>`,
			y(value), chartWidth, y(value)+4, value)
	}
	for _, tick := range []float64{1, 3, 10, 30, 60, 180, 600, 3600} {
		if tick <= end {
			draw(`<text x="%.1f" y="%.0f" text-anchor="middle">%.0f s</text>`, x(tick), chartHeight+18, tick)
		}
	}
	for i, c := range curves {
		line, color := "", colors[i%len(colors)]
		for _, p := range c.points {
			line += fmt.Sprintf("%.1f,%.1f ", x(p.seconds), y(p.value))
		}
		draw(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, line, color)
		draw(`<text x="%.0f" y="%.0f" fill="%s">%s</text>`, float64(i)*chartWidth/2, chartHeight+42, color, c.name)
	}
	draw("</g>")
}
