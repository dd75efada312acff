package image

import (
	"encoding/json"
	"slices"
)

// The names of the steps, as they appear in a plan.
const (
	OpDecode            = "decode_image"
	OpResize            = "resize"
	OpCenterCrop        = "center_crop"
	OpRandomCrop        = "random_crop"
	OpRandomResizedCrop = "random_resized_crop"
	OpRandomFlip        = "random_flip"
	OpColorJitter       = "color_jitter"
	OpNormalize         = "normalize"
)

// ModeIndex is the mode of decode_image that gives a mask.
const ModeIndex = "index"

// DefaultMaxPixels is the largest image that decode_image accepts unless told otherwise. It admits a
// 100-megapixel camera and keeps one decoded RGBA image within 512 MiB.
const DefaultMaxPixels = 1 << 27

// Step is one image expression. Its JSON form is part of the public plan format. An absent or null
// argument takes its default, and arguments that belong to other steps are ignored.
type Step struct {
	Op string `json:"op"`

	// decode_image.
	Mode            string `json:"mode,omitempty"` // "RGB" (default), "L", "RGBA" or "index"
	ExifOrientation bool   `json:"exif_orientation,omitempty"`
	MaxPixels       int64  `json:"max_pixels,omitempty"` // 0: DefaultMaxPixels

	// Size is [height, width] or [n]: the shorter side for resize, a square for the crops.
	Size List[int] `json:"size,omitempty"`
	// Interpolation is "bilinear", "bicubic" or "nearest". The default is nearest for a mask.
	Interpolation string `json:"interpolation,omitempty"`

	// random_crop.
	Padding     List[int] `json:"padding,omitempty"` // [all], [sides, ends] or [left, top, right, bottom]
	Fill        List[int] `json:"fill,omitempty"`    // one value, or one for each channel
	PadIfNeeded bool      `json:"pad_if_needed,omitempty"`

	// random_resized_crop.
	Scale List[float64] `json:"scale,omitempty"` // default [0.08, 1]
	Ratio List[float64] `json:"ratio,omitempty"` // default [3/4, 4/3]

	// random_flip.
	P *float64 `json:"p,omitempty"` // default 0.5

	// color_jitter: [amount] or [min, max], as in torchvision.
	Brightness List[float64] `json:"brightness,omitempty"`
	Contrast   List[float64] `json:"contrast,omitempty"`
	Saturation List[float64] `json:"saturation,omitempty"`
	Hue        List[float64] `json:"hue,omitempty"`

	// normalize. Mean and Std have one value, or one for each channel.
	Mean   List[float64] `json:"mean,omitempty"`
	Std    List[float64] `json:"std,omitempty"`
	Layout string        `json:"layout,omitempty"` // "HWC" (default) or "CHW"
	DType  string        `json:"dtype,omitempty"`  // "float32" (default), "float16" or "bfloat16"
}

// IsOp reports whether op names an image step.
func IsOp(op string) bool {
	return slices.Contains([]string{OpDecode, OpResize, OpCenterCrop, OpRandomCrop, OpRandomResizedCrop,
		OpRandomFlip, OpColorJitter, OpNormalize}, op)
}

// Random reports whether the step takes one of the seeds given to Program.Run.
func (s Step) Random() bool {
	return s.Op == OpRandomCrop || s.Op == OpRandomResizedCrop || s.Op == OpRandomFlip || s.Op == OpColorJitter
}

// List is a list of numbers. In JSON a bare number stands for a list of one.
type List[T int | float64] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && (data[0] == '[' || data[0] == 'n') {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.Unmarshal(data, &(*l)[0])
}
