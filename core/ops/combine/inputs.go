package combine

import "headrace/core"

// joinedInputs are the open inputs of a step that reads several in turn.
type joinedInputs []*core.Cursor

// readInputs returns a cursor for each of the step's inputs. Each opens when it is first read, and
// then runs ahead, so that none stands still while another is waited for. adapt may be nil.
func readInputs(s *core.Scope, at *core.Position, adapt func(input int) adapter) (joinedInputs, error) {
	if at != nil && len(at.Inputs) != len(s.Node.Inputs) {
		return nil, core.ErrPosition
	}
	s.DivideMemory(len(s.Node.Inputs))
	cursors := make(joinedInputs, len(s.Node.Inputs))
	for i, node := range s.Node.Inputs {
		stream := core.Lazy(func() (core.Stream, error) {
			input, err := s.Open(node, at.Input(i))
			if err != nil || node.Indexed {
				return input, err
			}
			return s.ReadAhead(input, 0), nil
		})
		if adapt != nil {
			stream = core.Each(stream, adapt(i))
		}
		cursors[i] = core.NewCursor(stream, at.Input(i))
	}
	return cursors, nil
}

// Close closes every input.
func (j joinedInputs) Close() {
	for _, input := range j {
		input.Close()
	}
}

// joinIndices returns the tables of the step's inputs, and its own index, which still needs a Fetch.
func joinIndices(s *core.Scope) (tables []core.Table, joint core.Index) {
	joint.Len = s.Node.Length
	for _, index := range s.FlatIndices() {
		tables = append(tables, index.Table)
		joint.RowBytes, joint.Sweep = max(joint.RowBytes, index.RowBytes), max(joint.Sweep, index.Sweep)
		joint.Waits, joint.RemoteRows = joint.Waits || index.Waits, max(joint.RemoteRows, index.RemoteRows)
		if index.Locate != nil {
			joint.Locate = index.Locate
		}
	}
	return tables, joint
}

// points returns where each input stands.
func (j joinedInputs) points() []core.Point {
	points := make([]core.Point, len(j))
	for i, input := range j {
		points[i] = input.Point()
	}
	return points
}

// positionAt returns the position of a step whose inputs stand at some points.
func positionAt(points []core.Point, counts []int64) *core.Position {
	at := &core.Position{Counts: counts}
	for _, point := range points {
		at.Inputs = append(at.Inputs, point.Position())
	}
	return at
}
