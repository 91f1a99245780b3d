package gate

import (
	"fmt"
	"strings"
)

// Point finds a write again in another run: the second creation of a Job, say. Its place among all writes would not,
// since the number of status writes before it varies. Nor would its name, which may be generated.
type Point struct {
	Action string
	Nth    int
}

func (p Point) String() string { return fmt.Sprintf("%s, number %d", p.Action, p.Nth) }

func (w Write) action() string {
	return strings.TrimSpace(strings.ToLower(string(w.Operation)) + " " + w.Kind + " " + w.Under)
}

// Points has the Point of each write.
func Points(writes []Write) []Point {
	points, counts := make([]Point, len(writes)), map[string]int{}
	for i, write := range writes {
		action := write.action()
		counts[action]++
		points[i] = Point{action, counts[action]}
	}
	return points
}
