package report

import (
	"bytes"
	"fmt"
	"html"
)

// Panel is a bar chart with a linear scale of its own.
type Panel struct {
	Title string
	Bars  []Bar
}

// Bar is one contender's figure.
type Bar struct {
	Label string
	Value float64
	// Ours sets mcpres apart.
	Ours bool
}

// In pixels.
const (
	width       = 760
	margin      = 20
	labelWidth  = 230
	valueWidth  = 60
	lineHeight  = 24
	barHeight   = 16
	barsAt      = margin + labelWidth
	longestBar  = width - barsAt - valueWidth - margin
	textDescent = 4
)

// Chart draws the panels one below the other, as SVG. It has a background, to be legible on a dark page.
func (r *Report) Chart() []byte {
	var body bytes.Buffer
	y := 0
	for _, panel := range r.Panels {
		y += margin + barHeight
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-size="15" font-weight="bold">%s</text>`+"\n", margin, y-textDescent, html.EscapeString(panel.Title))
		var most float64
		for _, bar := range panel.Bars {
			most = max(most, bar.Value)
		}
		for _, bar := range panel.Bars {
			y += lineHeight
			drawBar(&body, y, bar, max(1, int(bar.Value/most*longestBar)))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
%s</svg>
`, width, y+margin, &body)
}

func drawBar(out *bytes.Buffer, bottom int, bar Bar, length int) {
	const gap = 8
	color := "#afb8c1"
	if bar.Ours {
		color = "#0969da"
	}
	fmt.Fprintf(out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsAt-gap, bottom-textDescent, html.EscapeString(bar.Label))
	fmt.Fprintf(out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, barsAt, bottom-barHeight, length, barHeight, color)
	fmt.Fprintf(out, `<text x="%d" y="%d">%s</text>`+"\n", barsAt+length+gap, bottom-textDescent, Number(bar.Value))
}
