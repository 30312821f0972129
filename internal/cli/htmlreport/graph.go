package htmlreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

const (
	// A picture with more than this cannot be taken in. Healthy neighbors are added only up to fewNodes.
	mostNodes, fewNodes, mostEdges = 24, 14, 40
	// The sizes are in pixels.
	nodeWidth, nodeHeight, columnWidth, rowHeight = 164, 44, 212, 56
)

// graph is the calls, of which the picture may show only those around the problems.
type graph struct {
	Calls         []report.Call
	Nodes         []*node
	Edges         []*edge
	Width, Height int
}

type node struct {
	Object        report.Object
	Label, Detail string
	Severity      report.Severity
	Failing       bool
	X, Y          int

	column int
	placed bool
}

type edge struct {
	report.Call

	Path string
	// Reversed says that it closes a cycle, so that its caller is on the right.
	Reversed    bool
	left, right *node
}

// connected drops the links from the Services that nothing calls.
func connected(calls []report.Call) []report.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c report.Call) bool {
		return c.From.Kind == kube.Service.Name && !slices.ContainsFunc(calls, func(other report.Call) bool { return other.To == c.From })
	})
}

// failingPath returns one chain of failing calls through an object, or nil.
func failingPath(through report.Object, calls []report.Call) []report.Object {
	path := []report.Object{through}
	for length := 0; length < len(path); {
		length = len(path)
		for _, c := range calls {
			switch {
			case !c.Failing:
			case c.To == path[0] && !slices.Contains(path, c.From):
				path = slices.Insert(path, 0, c.From)
			case c.From == path[len(path)-1] && !slices.Contains(path, c.To):
				path = append(path, c.To)
			}
		}
	}
	if len(path) == 1 {
		return nil
	}
	return path
}

// choose returns the calls to draw, most telling first: the failing paths of the worst problems, then broken
// calls, then their neighbors.
func choose(calls []report.Call, problems []report.Problem) (chosen []report.Call) {
	drawn, left := map[report.Object]bool{}, slices.Clone(calls)
	take := func(most int, wanted func(report.Call) bool) bool {
		before := len(chosen)
		left = slices.DeleteFunc(left, func(c report.Call) bool {
			nodes := len(drawn)
			for _, o := range []report.Object{c.From, c.To} {
				if !drawn[o] {
					nodes++
				}
			}
			if nodes > max(most, len(drawn)) || len(chosen) == mostEdges || !wanted(c) {
				return false
			}
			chosen, drawn[c.From], drawn[c.To] = append(chosen, c), true, true
			return true
		})
		return len(chosen) > before
	}
	core := map[report.Object]bool{}
	for _, p := range problems {
		core[p.Object] = core[p.Object] || isAlarm(p.Severity)
		for more := true; more; {
			more = take(mostNodes, func(c report.Call) bool {
				return c.Failing && (drawn[c.From] || drawn[c.To] || c.From == p.Object || c.To == p.Object)
			})
		}
	}
	maps.Copy(core, drawn)
	take(mostNodes, func(c report.Call) bool { return c.Failing })
	take(fewNodes, func(c report.Call) bool { return c.Fault != "" })
	take(fewNodes, func(c report.Call) bool { return core[c.From] || core[c.To] })
	if len(chosen) == 0 || len(calls) <= mostNodes {
		take(mostNodes, func(report.Call) bool { return true })
	}
	return chosen
}

func (p *page) newGraph(calls []report.Call) graph {
	g, nodes := graph{Calls: calls}, map[report.Object]*node{}
	nodeOf := func(o report.Object) *node {
		if nodes[o] == nil {
			nodes[o] = &node{Object: o, Label: fit.Shorten(o.Name, 20), Detail: fit.Shorten(cmp.Or(p.elsewhere(o), o.Kind), 26), Severity: p.problemOf(o).Severity}
			if o.Kind == kube.Service.Name && p.elsewhere(o) != "" {
				nodes[o].Detail = fit.Shorten("Service in "+place(o), 26)
			}
			g.Nodes = append(g.Nodes, nodes[o])
		}
		return nodes[o]
	}
	problems := slices.SortedStableFunc(slices.Values(p.Problems.Problems), func(a, b report.Problem) int { return p.order(a.Object) - p.order(b.Object) })
	for _, c := range choose(calls, problems) {
		e := &edge{Call: c, left: nodeOf(c.From), right: nodeOf(c.To)}
		e.left.Failing, e.right.Failing = e.left.Failing || c.Failing, e.right.Failing || c.Failing
		e.right.Detail = cmp.Or(c.Fault, e.right.Detail)
		if e.Reversed = g.reaches(e.right, e.left, map[*node]bool{}); e.Reversed {
			e.left, e.right = e.right, e.left
		}
		if e.left != e.right {
			g.Edges = append(g.Edges, e)
		}
	}
	g.setColumns()
	g.setRows()
	// The most telling are drawn last, and so on top.
	slices.Reverse(g.Edges)
	return g
}

func (g *graph) reaches(from, to *node, seen map[*node]bool) bool {
	seen[from] = true
	return from == to || slices.ContainsFunc(g.Edges, func(e *edge) bool { return e.left == from && !seen[e.right] && g.reaches(e.right, to, seen) })
}

// setColumns puts every caller to the left of what it calls, and as near to it as that allows.
func (g *graph) setColumns() {
	for range g.Nodes {
		for _, e := range g.Edges {
			e.right.column = max(e.right.column, e.left.column+1)
		}
	}
	for _, n := range g.Nodes {
		var callees []int
		for _, e := range g.Edges {
			if e.left == n {
				callees = append(callees, e.right.column)
			}
		}
		if callees != nil {
			n.column = slices.Min(callees) - 1
		}
	}
}

// setRows follows the edges in their order, so that the worst failing path is the top row. An edge takes a row
// in each column that it crosses, and so passes behind no node.
func (g *graph) setRows() {
	free, rows := make([]int, len(g.Nodes)), 0
	claim := func(column, y int) int {
		row := max(free[column], y/rowHeight)
		free[column], rows = row+1, max(rows, row+1)
		return row * rowHeight
	}
	var visit func(n *node)
	put := func(n *node, y int) {
		n.X, n.Y, n.placed = n.column*columnWidth, claim(n.column, y), true
		g.Width = max(g.Width, n.X+nodeWidth)
	}
	// route draws the edges that fail, or the others, from a node on.
	var failing bool
	visit = func(n *node) {
		for _, e := range g.Edges {
			if e.Path != "" || failing && !e.Failing || e.left != n && e.right != n {
				continue
			}
			if !e.left.placed {
				put(e.left, n.Y)
			}
			x, y := e.left.X+nodeWidth, e.left.Y
			e.Path = fmt.Sprintf("M%d %d", x, y+nodeHeight/2)
			curve := func(toX, toY int) {
				e.Path += fmt.Sprintf("C%[1]d %[2]d %[1]d %[4]d %[3]d %[4]d", (x+toX)/2, y+nodeHeight/2, toX, toY+nodeHeight/2)
				x, y = toX, toY
			}
			for column := e.left.column + 1; column < e.right.column; column++ {
				curve(column*columnWidth, claim(column, y))
				x, e.Path = x+nodeWidth, e.Path+fmt.Sprint("h", nodeWidth)
			}
			if !e.right.placed {
				put(e.right, y)
			}
			curve(e.right.X, e.right.Y)
			visit(e.left)
			visit(e.right)
		}
	}
	for _, n := range g.Nodes {
		if n.placed {
			continue
		}
		// What has no link to the rest goes below it.
		free = slices.Repeat([]int{rows}, len(free))
		put(n, 0)
		failing = true
		visit(n)
		failing = false
		for _, placed := range g.Nodes {
			if placed.placed {
				visit(placed)
			}
		}
	}
	g.Height = rows*rowHeight - (rowHeight - nodeHeight)
}
