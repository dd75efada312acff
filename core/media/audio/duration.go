package audio

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio/codec"
)

func init() {
	expr.Register(expr.Definition{Name: "audio_duration", Operands: 1, Op: expr.Func(duration)})
}

// duration is the length in seconds of audio, or of a file, which it does not decode.
func duration(operands []*expr.Value) (*expr.Value, error) {
	v, err := operands[0].Files()
	if err != nil {
		return nil, err
	}
	seconds, t := secondsOfFile, column.Scalar(column.Float64)
	if v.Type.Kind != column.Bytes {
		if _, err := RateOf(v); err != nil {
			return nil, err
		}
		seconds = secondsOfSamples
	}
	return v.Derive(t, func(r *expr.Run, in *column.Column, dst mem.Buffer) (_ column.Column, err error) {
		out := kernel.Allocate(r.Account, t, in.Len, dst)
		values := mem.View[float64](out.Data)
		for row := range in.Len {
			if err = errNull; !in.IsNull(row) {
				values[row], err = seconds(in, row)
			}
			if err != nil {
				out.Release()
				return column.Column{}, blameRow(row, err)
			}
		}
		return out, nil
	}), nil
}

func secondsOfFile(files *column.Column, row int) (float64, error) {
	file, err := codec.Open(files.BytesAt(row))
	return float64(file.Length) / float64(file.Rate), err
}

func secondsOfSamples(in *column.Column, row int) (float64, error) {
	s, err := rowSignal(nil, in, row)
	return float64(s.length) / float64(in.Type.SampleRate()), err
}
